data { int N; int J; vector[N] marker; vector[N] visit; array[N] int patient; vector[J] time; array[J] int event; vector[J] treated; }
transformed data { matrix[J, 2] Z = append_col(treated, log(time)); int events = sum(event); }
parameters { vector[2] mu; vector<lower=0>[2] tau; vector[2] link; real<lower=0> sigma; real<lower=0> shape; real alpha; real beta; vector[J] a; vector[J] b; }
model {
  mu ~ normal(0, 5);
  tau ~ normal(0, 2);
  link ~ normal(0, 2);
  sigma ~ normal(0, 2);
  shape ~ gamma(2, 1);
  alpha ~ normal(0, 5);
  beta ~ normal(0, 2);
  a ~ normal(mu[1], tau[1]);
  b ~ normal(mu[2], tau[2]);
  marker ~ normal(a[patient] + b[patient] .* visit, sigma);
  event ~ poisson_log_glm(Z, alpha - dot_product(link, mu) + link[1] * a + link[2] * b, [beta, shape]');
  target += events * log(shape);
}
