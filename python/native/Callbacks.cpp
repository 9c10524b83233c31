// `rlx._runtime` is also a kernel library. Its one kernel calls back into
// Python for `rlx.jax.jit`.

#include "Binding.h"

#include "rlx-c/Kernels.h"

#include <span>

using namespace rlxpy;

static nb::list describe(std::span<const RlxKernelTensor> tensors) {
  nb::list list;
  for (const RlxKernelTensor &tensor : tensors)
    list.append(nb::make_tuple(
        reinterpret_cast<uintptr_t>(tensor.data),
        toPython(RlxType{tensor.elementType, tensor.rank, tensor.shape})));
  return list;
}

static const char *callBack(const RlxKernelCall *call) {
  return callPython([&] {
    nb::module_::import_("rlx.jax._callbacks")
        .attr("answer")(call->attributes,
                        describe({call->operands, call->numOperands}),
                        describe({call->results, call->numResults}));
  });
}

const RlxKernelLibrary *rlxGetKernelLibrary() {
  static const RlxKernel kernel{"rlx.jax.callback", callBack};
  static const RlxKernelLibrary library{RLX_KERNELS_VERSION, &kernel, 1};
  return &library;
}
