data {
  int C, E;
  array[C] int counts, blank;
  vector[E] energy;
  matrix[C, E] response;
}
transformed data {
  vector[E] log_energy = log(energy);
  vector[E] opacity = exp(-8.0 / 3 * log_energy);
}
parameters {
  real<lower=0> norm, column, peak, breadth, background;
  real index, centre;
}
model {
  vector[E] flux = norm * exp(-column * opacity - index * log_energy) + peak * exp(-0.5 * square((energy - centre) / breadth));
  norm ~ lognormal(0, 1);
  index ~ normal(2, 1);
  column ~ lognormal(0, 1);
  peak ~ lognormal(-3, 1);
  centre ~ normal(6.5, 0.2);
  breadth ~ lognormal(-1.5, 0.5);
  background ~ lognormal(0, 1);
  counts ~ poisson(response * flux + background);
  blank ~ poisson(4 * background);
}
