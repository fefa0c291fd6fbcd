data {
  int J;
  array[J, 4] int pairs;
  array[J] int singles;
}
parameters {
  row_vector[3] mu;
  cholesky_factor_cov[3] L;
  matrix[J, 3] z;
}
model {
  matrix[J, 3] chance = Phi(rep_matrix(mu, J) + z * L');
  vector[J] c = chance[:, 1];
  vector[J] r = chance[:, 2];
  vector[J] u = chance[:, 3];
  matrix[J, 4] p;
  p[:, 1] = c .* r;
  p[:, 2] = (1 - c) .* square(u);
  p[:, 3] = 2 * (1 - c) .* u .* (1 - u);
  p[:, 4] = c .* (1 - r) + (1 - c) .* square(1 - u);
  mu ~ normal(0, 1);
  L ~ inv_wishart_cholesky(4, identity_matrix(3));
  to_vector(z) ~ std_normal();
  for (j in 1:J) pairs[j] ~ multinomial(p[j]');
  singles ~ binomial(10, u);
}
generated quantities {
  vector[3] tau = sqrt(rows_dot_self(L));
}
