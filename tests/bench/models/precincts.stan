data {
  int N;
  array[N] int voters, votes;
  vector[N] minority;
}
parameters {
  vector<lower=0, upper=1>[2] average;
  vector<lower=0>[2] size;
  vector<lower=0, upper=1>[N] first, second;
}
model {
  size ~ gamma(2, 0.1);
  first ~ beta_proportion(average[1], size[1]);
  second ~ beta_proportion(average[2], size[2]);
  votes ~ binomial(voters, minority .* first + (1 - minority) .* second);
}
