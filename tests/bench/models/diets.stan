data {
  int N, I, J, K;
  matrix[N, I] y;
  array[N] int pack;
  matrix[I, K] source_mean, source_sd;
}
transformed data {
  matrix[I, K] source_var = square(source_sd);
}
parameters {
  simplex[K] overall;
  real<lower=0> likeness;
  vector<lower=0>[I] sigma;
  array[J] simplex[K] diet;
}
model {
  matrix[J, I] centre, spread;
  for (j in 1:J) {
    centre[j] = (source_mean * diet[j])';
    spread[j] = sqrt(source_var * square(diet[j]) + square(sigma))';
  }
  likeness ~ gamma(2, 0.1);
  sigma ~ normal(0, 1);
  diet ~ dirichlet(likeness * overall);
  for (i in 1:I) y[:, i] ~ normal(centre[pack, i], spread[pack, i]);
}
