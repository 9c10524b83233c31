// A training job that is accepted must have a rate for each epoch.

#include "Fuzz.h"

#include "Runtime/Mesh/Training/TrainSpec.h"

void fuzz(std::string_view input) {
  rlxrt::TrainSpec spec = rlxrt::TrainSpec::parse(input, "folder");
  expect(spec.epochs > 0 && spec.getLearningRate(spec.epochs - 1) >= 0);
}
