data { int S; int N; int V; array[S, N] int seen; vector[N] forest; }
transformed data {
  // For each species, the sites where it was missed come first.
  array[S] int missed = rep_array(0, S);
  array[S] vector[N] x;
  array[S, N] int y;
  for (s in 1:S) {
    array[N] int order = sort_indices_asc(seen[s]);
    x[s] = forest[order];
    y[s] = seen[s, order];
    for (i in 1:N) missed[s] += seen[s, i] == 0;
  }
}
parameters { vector[3] mu; vector<lower=0>[3] tau; matrix[S, 3] b; }
model {
  mu ~ normal(0, 1.5);
  tau ~ std_normal();
  for (k in 1:3) b[:, k] ~ normal(mu[k], tau[k]);
  for (s in 1:S) {
    vector[N] odds = b[s, 1] + b[s, 2] * x[s];
    target += sum(log1p_exp(head(odds, missed[s]) + V * log1m_inv_logit(b[s, 3]))) + sum(tail(odds, N - missed[s])) - sum(log1p_exp(odds));
    y[s, missed[s] + 1:N] ~ binomial_logit(V, b[s, 3]);
  }
}
