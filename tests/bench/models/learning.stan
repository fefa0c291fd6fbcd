data {
  int J, T;
  array[J, T] int second, reward;
}
parameters {
  vector[2] mu;
  vector<lower=0>[2] tau;
  vector[J] z_pace, z_greed;
}
model {
  vector[J] rate = inv_logit(mu[1] + tau[1] * z_pace);
  vector[J] greed = exp(mu[2] + tau[2] * z_greed);
  mu ~ normal(0, 1.5);
  tau ~ normal(0, 1);
  z_pace ~ std_normal();
  z_greed ~ std_normal();
  for (j in 1:J) {
    vector[2] value = rep_vector(0.5, 2);
    vector[T] gap;
    for (t in 1:T) {
      int arm = second[j, t] + 1;
      gap[t] = value[2] - value[1];
      value[arm] += rate[j] * (reward[j, t] - value[arm]);
    }
    second[j] ~ bernoulli_logit(greed[j] * gap);
  }
}
