data { int J; int K; array[J, K] int right; }
parameters { real mu; real<lower=0> tau; real<lower=0> omega; vector[K] difficulty; vector[K] z; vector[J] ability; }
transformed parameters { vector[K] slope = exp(omega * z); }
model {
  matrix[J, 1] A = to_matrix(ability);
  mu ~ normal(0, 2);
  tau ~ normal(0, 2);
  omega ~ normal(0, 0.5);
  difficulty ~ normal(mu, tau);
  z ~ std_normal();
  ability ~ std_normal();
  for (k in 1:K) right[:, k] ~ bernoulli_logit_glm(A, -slope[k] * difficulty[k], [slope[k]]');
}
