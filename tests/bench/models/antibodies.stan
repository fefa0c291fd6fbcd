data {
  int N, T;
  array[N] int positive, tested, born, year;
}
parameters {
  real<lower=0> step;
  real<lower=0, upper=1> sensitivity, specificity;
  vector[T] z;
}
transformed parameters {
  vector[T] force = exp(cumulative_sum(append_row(z[1] - 3, step * z[2:T])));
}
model {
  vector[T] total = cumulative_sum(force);
  vector[T] before = total - force;
  step ~ normal(0, 0.5);
  sensitivity ~ beta(93, 7);
  specificity ~ beta(196, 4);
  z ~ std_normal();
  positive ~ binomial(tested, sensitivity + (1 - specificity - sensitivity) * exp(before[born] - total[year]));
}
