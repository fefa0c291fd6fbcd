functions {
  vector sir(real t, vector x, real contact, real recovery) {
    real infections = contact * x[1] * x[2] / 50000;
    return [-infections, infections - recovery * x[2]]';
  }
}
data { int N; array[N] real day; array[N] int cases; }
parameters { real<lower=0> R0, days_infectious, first_cases, size; real<lower=0, upper=1> reported; }
model {
  vector[2] start = [50000 - first_cases, first_cases]';
  vector[N] left = to_vector(ode_rk45(sir, start, 0, day, R0 / days_infectious, 1 / days_infectious)[:, 1]);
  R0 ~ lognormal(log(2), 0.5);
  days_infectious ~ lognormal(log(6), 0.2);
  first_cases ~ lognormal(log(10), 1);
  reported ~ beta(2, 4);
  size ~ lognormal(log(20), 1);
  cases ~ neg_binomial_2(reported * (append_row(start[1], left[1:N - 1]) - left), size);
}
