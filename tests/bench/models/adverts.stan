data { int T; int C; vector[T] sales; matrix[T, C] spend; matrix[T, 2] season; }
parameters { real base; real<lower=0> sigma; vector[2] wave; vector<lower=0>[C] effect; vector<lower=0, upper=1>[C] decay; vector<lower=0>[C] half; }
model {
  vector[T] level = rep_vector(base, T);
  for (c in 1:C) {
    array[T] real stock;
    stock[1] = spend[1, c];
    for (t in 2:T) stock[t] = fma(decay[c], stock[t - 1], spend[t, c]);
    vector[T] held = to_vector(stock);
    level += effect[c] * (held ./ (held + half[c]));
  }
  base ~ normal(0, 5);
  sigma ~ normal(0, 1);
  wave ~ normal(0, 1);
  effect ~ normal(0, 3);
  decay ~ beta(2, 2);
  half ~ lognormal(0, 0.5);
  sales ~ normal_id_glm(season, level, wave, sigma);
}
