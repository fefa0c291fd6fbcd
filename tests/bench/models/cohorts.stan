data { int A; int P; array[A, P] int deaths; matrix[A, P] exposure; }
transformed data {
  int C = A + P - 1;
  array[A * P] int y = to_array_1d(deaths), of_age, of_period, of_cohort;
  vector[A * P] base = log(to_vector(exposure'));
  for (a in 1:A) for (p in 1:P) {
    int i = (a - 1) * P + p;
    of_age[i] = a;
    of_period[i] = p;
    of_cohort[i] = A - a + p;
  }
}
parameters { vector<lower=0>[3] step; vector[A] age; vector[P - 1] later_period; vector[C - 1] later_cohort; }
model {
  vector[P] period = append_row(0, later_period);
  vector[C] cohort = append_row(0, later_cohort);
  step ~ normal(0, 0.5);
  age[1] ~ normal(0, 5);
  age[2:] ~ normal(age[:A - 1], step[1]);
  later_period ~ normal(period[:P - 1], step[2]);
  later_cohort ~ normal(cohort[:C - 1], step[3]);
  y ~ poisson_log(base + age[of_age] + period[of_period] + cohort[of_cohort]);
}
