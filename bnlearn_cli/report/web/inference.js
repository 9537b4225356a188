"use strict";
// Message passing over the junction tree that report/junction_tree.py builds.

/** Maps each cell of a table over `members` to its index in a table over `subset`. */
function computeCellIndices(members, subset, states) {
  let indices = Int32Array.of(0);
  for (const member of members) {
    const position = subset.indexOf(member), stateCount = states[member], previous = indices;
    const stride = position < 0 ? 0 : subset.slice(position + 1).reduce((product, variable) => product * states[variable], 1);
    indices = new Int32Array(previous.length * stateCount);
    for (let cell = 0; cell < indices.length; cell++) indices[cell] = previous[(cell / stateCount) | 0] + (cell % stateCount) * stride;
  }
  return indices;
}

/**
 * Returns a function from a scenario to the marginals and the probability of the evidence, or to null
 * if that is zero. An intervention drops the variable's CPT. `logCpts` overrides the stored CPTs.
 */
function createSolver({ states, cliques, tables }) {
  for (const clique of cliques) {
    clique.variable = clique.members.at(-1);
    clique.potential = new Float64Array(computeCellIndices(clique.members, [], states).length);
    clique.separatorIndices = clique.parent === null ? null : computeCellIndices(cliques[clique.parent].members, clique.members.slice(0, -1), states);
  }
  for (const table of tables) {
    table.logCpt = Float64Array.from(table.cells, Math.log);
    table.cellIndices = computeCellIndices(cliques[table.clique].members, table.members, states);
  }
  const addFactor = (target, factor, indices) => { for (let cell = 0; cell < target.length; cell++) target[cell] += factor[indices[cell]]; };

  return (scenario, logCpts = tables.map((table) => table.logCpt)) => {
    let logEvidence = 0;
    for (const clique of cliques) clique.potential.fill(0);
    tables.forEach((table, variable) => {
      if (!scenario.get(variable)?.isSet) addFactor(cliques[table.clique].potential, logCpts[variable], table.cellIndices);
    });
    for (const clique of cliques) { // Collect pass: each potential becomes P(variable | separator).
      const stateCount = states[clique.variable], entry = scenario.get(clique.variable);
      const cells = clique.potential, message = new Float64Array(cells.length / stateCount);
      for (let row = 0; row < message.length; row++) {
        let maxLog = -Infinity, sum = 0;
        for (let state = 0, cell = row * stateCount; state < stateCount; state++, cell++) {
          if (entry && state !== entry.state) cells[cell] = -Infinity;
          maxLog = Math.max(maxLog, cells[cell]);
        }
        for (let cell = row * stateCount; cell < (row + 1) * stateCount; cell++) sum += cells[cell] = Math.exp(cells[cell] - maxLog) || 0;
        for (let cell = row * stateCount; cell < (row + 1) * stateCount; cell++) cells[cell] /= sum || 1;
        message[row] = maxLog + Math.log(sum);
      }
      if (clique.separatorIndices) addFactor(cliques[clique.parent].potential, message, clique.separatorIndices);
      else logEvidence += message[0];
    }
    if (logEvidence === -Infinity) return null;
    const marginals = states.map((stateCount) => Array(stateCount).fill(0));
    for (const clique of [...cliques].reverse()) { // Distribute pass: each potential becomes a joint distribution.
      const stateCount = states[clique.variable], cells = clique.potential;
      const separatorMarginal = new Float64Array(cells.length / stateCount).fill(clique.separatorIndices ? 0 : 1);
      clique.separatorIndices?.forEach((row, cell) => { separatorMarginal[row] += cliques[clique.parent].potential[cell]; });
      for (let cell = 0; cell < cells.length; cell++) marginals[clique.variable][cell % stateCount] += cells[cell] *= separatorMarginal[(cell / stateCount) | 0];
    }
    return { marginals, evidenceProbability: Math.exp(logEvidence) };
  };
}

/** Park-Miller generator with a fixed seed, so that every page load gives the same intervals. */
let seed = 20_240_229;
const sampleUniform = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;

/** Samples the logarithm of a Gamma variate (Marsaglia and Tsang), which avoids underflow. */
function sampleLogGamma(shape) {
  const d = shape + 2 / 3;
  for (;;) {
    const normal = Math.sqrt(-2 * Math.log(sampleUniform())) * Math.cos(2 * Math.PI * sampleUniform());
    const cube = (1 + normal / Math.sqrt(9 * d)) ** 3;
    if (Math.log(sampleUniform()) < normal ** 2 / 2 + d * (1 - cube + Math.log(cube))) return Math.log(d * cube) + Math.log(sampleUniform()) / shape;
  }
}

/** Samples a log CPT, with each row drawn from its Dirichlet distribution. */
function sampleLogCpt({ cells, logCpt, worth: concentrations }) {
  if (!concentrations) return logCpt;
  const stateCount = cells.length / concentrations.length;
  return Float32Array.from(concentrations.flatMap((concentration, row) => {
    const logSamples = cells.slice(row * stateCount, (row + 1) * stateCount).map((probability) => sampleLogGamma(probability * concentration));
    const maxLog = Math.max(...logSamples);
    const logTotal = maxLog + Math.log(logSamples.reduce((sum, logSample) => sum + Math.exp(logSample - maxLog), 0));
    return logSamples.map((logSample) => logSample - logTotal);
  }));
}

/**
 * Returns a function from a scenario to the 95% credible interval of every marginal. It yields to the
 * event loop every 30 ms, and resolves to null once `isCurrent()` is false.
 */
function createIntervalEstimator({ states, tables, draws }, solve) {
  const cptSamples = [];
  return async (scenario, isCurrent) => {
    const marginalSamples = [];
    let lastYieldTime = -Infinity;
    for (let draw = 0; draw < draws; draw++) {
      if (performance.now() - lastYieldTime > 30) {
        await new Promise((resolve) => setTimeout(resolve));
        if (!isCurrent()) return null;
        lastYieldTime = performance.now();
      }
      const result = solve(scenario, cptSamples[draw] ??= tables.map(sampleLogCpt));
      if (result) marginalSamples.push(result.marginals);
    }
    const tailRank = Math.max(Math.round(0.025 * (marginalSamples.length + 1)), 1);
    return states.map((stateCount, variable) => Array.from({ length: stateCount }, (_, state) => {
      const probabilities = Float64Array.from(marginalSamples, (marginals) => marginals[variable][state]).sort();
      return [probabilities[tailRank - 1], probabilities.at(-tailRank)];
    }));
  };
}
