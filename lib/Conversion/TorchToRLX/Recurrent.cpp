// PyTorch unrolls its other recurrent layers before a back end sees them.

#include "Rules.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

/// One direction of one layer. The input has the time first.
static Results runLSTM(Call &b, Ranked<3, 3> input, Ranked<2, 2> inputWeights,
                       Ranked<2, 2> stateWeights, Term inputBias,
                       Term stateBias, Ranked<2, 3> hidden, Ranked<2, 3> cell,
                       bool isReversed, const Ints &batchSizes, int64_t mode,
                       Ignored, Ignored, bool hasBiases, Ignored,
                       bool isBatchFirst, Ignored) {
  constexpr int64_t lstm = 2;
  if (mode != lstm || !batchSizes.empty() || isBatchFirst)
    return b.fail("expected an LSTM of a sequence that has the time first");
  if (b.isUsed(3))
    return b.fail("its workspace for gradients is not supported");
  auto orient = [&](Term x) { return isReversed ? x.reverse(0) : x; };
  Term given = matmul(b(input), b(inputWeights).transposed());
  if (hasBiases)
    given = given + (b(inputBias) + b(stateBias));
  Term weights = b(stateWeights).transposed();
  Shape shape{input.extent(1), stateWeights.extent(1)};
  Terms results = b.scan(
      {b(hidden).reshape(shape), b(cell).reshape(shape)}, orient(given),
      input.extent(0), {true, false},
      [&](ArrayRef<Term> state, ArrayRef<Term> slices) {
        Term gates = slices[0] + matmul(state[0], weights);
        auto get = [&](int64_t gate, UnaryKind kind = UnaryKind::Sigmoid) {
          return gates.narrow(1, shape[1] * gate, shape[1]).apply(kind);
        };
        Term next = get(1) * state[1] + get(0) * get(2, UnaryKind::Tanh);
        return Terms{get(3) * tanh(next), next};
      });
  return {orient(results[2]), results[0].reshape(hidden.shape()),
          results[1].reshape(cell.shape()), Datum()};
}

void aten::populateRecurrentRules(Rules &rules) {
  rules.add("mkldnn_rnn_layer", runLSTM);
}
