#include "rlx/Support/RuntimeTypes.h"

#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;

rlxrt::TensorType rlx::toRuntimeType(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  std::string element;
  llvm::raw_string_ostream(element) << tensor.getElementType();
  rlxrt::TensorType result{rlxrt::findElementType(element), {}};
  for (int64_t extent : tensor.getShape())
    result.shape.push_back(
        ShapedType::isDynamic(extent) ? rlxrt::TensorType::kDynamic : extent);
  return result;
}

RankedTensorType rlx::fromRuntimeType(const rlxrt::TensorType &type,
                                      MLIRContext *context) {
  return cast<RankedTensorType>(
      parseType("tensor<" + type.str() + ">", context));
}
