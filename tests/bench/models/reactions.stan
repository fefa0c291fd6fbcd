functions {
  vector rates(real t, vector x, real slow, real fast, real middle) {
    real back = middle * x[2] * x[3], on = fast * square(x[2]);
    return [back - slow * x[1], slow * x[1] - back - on, on]';
  }
}
data { int N; array[N] real time; array[N] vector[3] amounts; }
parameters { real<lower=0> slow, fast, middle, noise; }
model {
  array[N] vector[3] x = ode_bdf_tol(rates, [1, 0, 0]', 0, time, 1e-6, 1e-10, 100000, slow, fast, middle);
  slow ~ lognormal(log(0.05), 0.5);
  fast ~ lognormal(log(2e7), 0.5);
  middle ~ lognormal(log(1e4), 0.5);
  noise ~ normal(0, 0.2);
  for (i in 1:N) amounts[i] ~ lognormal(log(x[i]), noise);
}
