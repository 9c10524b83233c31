#include "rlx/Conversion/Passes.h"

#include "mlir/IR/DialectResourceBlobManager.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_INLINERESOURCESPASS
#include "rlx/Conversion/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;

static FailureOr<DenseElementsAttr> read(DenseResourceElementsAttr resource,
                                         Location loc) {
  auto fail = [&] {
    return emitError(loc) << "the resource '"
                          << resource.getRawHandle().getKey() << "' ";
  };
  AsmResourceBlob *blob = resource.getRawHandle().getBlob();
  if (!blob)
    return LogicalResult(fail() << "has no data; print the module without "
                                   "eliding large constants");
  ShapedType type = resource.getType();
  auto complex = dyn_cast<ComplexType>(type.getElementType());
  Type part = complex ? complex.getElementType() : type.getElementType();
  uint64_t size = part.isIntOrFloat() && type.hasStaticShape()
                      ? llvm::divideCeil(part.getIntOrFloatBitWidth(), 8)
                            << !!complex
                      : std::numeric_limits<uint64_t>::max();
  for (int64_t extent : type.getShape())
    size = llvm::SaturatingMultiply<uint64_t>(size, extent);
  ArrayRef<char> bytes = blob->getData();
  if (size != bytes.size())
    return LogicalResult(fail() << "has " << bytes.size()
                                << " bytes, which are not a " << type);
  if (type.getElementType().isInteger(1))
    return DenseElementsAttr::get(
        type, ArrayRef(SmallVector<bool>(bytes.begin(), bytes.end())));
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}

namespace {

struct InlineResources final
    : rlx::impl::InlineResourcesPassBase<InlineResources> {
  void runOnOperation() override {
    getOperation().walk([&](Operation *op) {
      for (NamedAttribute attribute : op->getAttrDictionary()) {
        auto resource =
            dyn_cast<DenseResourceElementsAttr>(attribute.getValue());
        if (!resource)
          continue;
        FailureOr<DenseElementsAttr> literal = read(resource, op->getLoc());
        if (failed(literal))
          return signalPassFailure();
        op->setAttr(attribute.getName(), *literal);
      }
    });
  }
};

} // namespace
