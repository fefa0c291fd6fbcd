data {
  int N, M, K;  // The first M intervals begin in good health.
  array[N] int after;
  vector[N] gap;
  matrix[N, K] X;
}
transformed data {
  matrix[M, K] X_well = X[1:M];
}
parameters {
  vector[3] alpha;
  array[3] vector[K] beta;
}
model {
  // Cumulative hazards over each interval.
  vector[M] onset = gap[1:M] .* exp(alpha[1] + X_well * beta[1]);
  vector[M] leaving = onset + gap[1:M] .* exp(alpha[2] + X_well * beta[2]);
  vector[N] dying = gap .* exp(alpha[3] + X * beta[3]);
  alpha ~ normal(-2, 2);
  for (r in 1:3) beta[r] ~ normal(0, 1);
  for (i in 1:M) {
    if (after[i] == 1) {
      target += -leaving[i];
    } else {
      real still_well = exp(-leaving[i]);
      real now_ill = onset[i] * (exp(-dying[i]) - still_well) / (leaving[i] - dying[i]);
      target += after[i] == 2 ? log(now_ill) : log1m(still_well + now_ill);
    }
  }
  for (i in M + 1:N) target += after[i] == 2 ? -dying[i] : log1m_exp(-dying[i]);
}
