functions {
  vector kinetics(real t, vector x, real absorption, real volume, real capacity, real half) {
    real absorbed = absorption * x[1];
    return [-absorbed, (absorbed - capacity * x[2] / (half + x[2])) / volume]';
  }
}
data { int N; array[N] int patient; vector[N] hour, dose, first_dose, level; }
transformed data { int P = max(patient); }
parameters {
  real<lower=0> absorption, half, typical_volume, typical_capacity, volume_spread, capacity_spread, noise;
  vector[P] raw_volume, raw_capacity;
}
model {
  vector[P] volume = typical_volume * exp(volume_spread * raw_volume);
  vector[P] capacity = typical_capacity * exp(capacity_spread * raw_capacity);
  vector[N] blood;
  vector[2] x;
  for (i in 1:N) {
    int p = patient[i];
    if (i == 1 || p != patient[i - 1])
      x = ode_rk45(kinetics, [first_dose[i], 0]', 0, {hour[i]}, absorption, volume[p], capacity[p], half)[1];
    else
      x = ode_rk45(kinetics, x + [dose[i - 1], 0]', hour[i - 1], {hour[i]}, absorption, volume[p], capacity[p], half)[1];
    blood[i] = x[2];
  }
  absorption ~ lognormal(0, 0.5);
  half ~ lognormal(log(5), 0.5);
  typical_volume ~ lognormal(log(30), 0.5);
  typical_capacity ~ lognormal(log(30), 0.5);
  volume_spread ~ normal(0, 0.5);
  capacity_spread ~ normal(0, 0.5);
  noise ~ normal(0, 0.3);
  raw_volume ~ std_normal();
  raw_capacity ~ std_normal();
  level ~ lognormal(log(blood), noise);
}
