data { int N; int J; vector[N] y; vector[N] year; array[N] int station; }
parameters { real mu; real<lower=0> tau; real trend; real<lower=0> sigma; real xi; vector[J] a; }
model {
  vector[N] z = log1p(xi / sigma * (y - a[station] - trend * year));
  mu ~ normal(0, 10);
  tau ~ normal(0, 2);
  trend ~ normal(0, 1);
  sigma ~ normal(0, 2);
  xi ~ normal(0, 0.25);
  a ~ normal(mu, tau);
  target += -N * log(sigma) - (1 + 1 / xi) * sum(z) - sum(exp(-1 / xi * z));
}
