data {
  int N;
  vector[N] time, magnitude;
  real span;
}
transformed data {
  vector[N - 1] gap = time[2:N] - time[1:N - 1];
  vector[N] remaining = span - time;
}
parameters {
  real<lower=0> background, offspring, decay;
  real growth;
}
model {
  vector[N] brood = offspring * exp(growth * magnitude);
  vector[N - 1] kept = exp(-decay * gap);
  vector[N] excited;
  excited[1] = 0;
  for (i in 2:N) excited[i] = (excited[i - 1] + brood[i - 1]) * kept[i - 1];
  background ~ lognormal(0, 1);
  offspring ~ lognormal(-1, 1);
  growth ~ normal(1, 1);
  decay ~ lognormal(0, 1.5);
  target += sum(log(background + decay * excited));
  target += -background * span - dot_product(brood, 1 - exp(-decay * remaining));
}
