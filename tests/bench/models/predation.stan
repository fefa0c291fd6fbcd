functions {
  vector rates(real t, vector x, real growth, real predation, real death, real gain) {
    return [(growth - predation * x[2]) * x[1], (gain * x[1] - death) * x[2]]';
  }
}
data { int N; array[N] real year; array[N] vector[2] counts; }
parameters { real<lower=0> growth, predation, death, gain, noise; vector<lower=0>[2] start; }
model {
  array[N] vector[2] x = ode_rk45(rates, start, 0, year, growth, predation, death, gain);
  growth ~ lognormal(log(0.5), 0.5);
  predation ~ lognormal(log(0.03), 0.5);
  death ~ lognormal(log(0.8), 0.5);
  gain ~ lognormal(log(0.03), 0.5);
  start ~ lognormal(log(10), 1);
  noise ~ normal(0, 0.5);
  for (i in 1:N) counts[i] ~ lognormal(log(x[i]), noise);
}
