#include "rlx/Dialect/Torch/Torch.h"
#include "rlx/Support/Inliner.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rlx::torch;

#include "rlx/Dialect/Torch/TorchDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "rlx/Dialect/Torch/TorchTypes.cpp.inc"

#define GET_OP_CLASSES
#include "rlx/Dialect/Torch/TorchOps.cpp.inc"

void TorchDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "rlx/Dialect/Torch/TorchOps.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "rlx/Dialect/Torch/TorchTypes.cpp.inc"
      >();
  addInterfaces<rlx::PermissiveInliner>();
  allowUnknownOperations();
  allowUnknownTypes();
}

/// `%a, %b : type, type -> type`, where either list may be empty.
static ParseResult parseUndefinedOp(OpAsmParser &parser,
                                    OperationState &state) {
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  SmallVector<Type> types;
  SMLoc start = parser.getCurrentLocation();
  if (parser.parseOperandList(operands) ||
      parser.parseOptionalAttrDict(state.attributes) || parser.parseColon())
    return failure();
  if (operands.empty()) {
    (void)parser.parseOptionalArrow();
    return parser.parseTypeList(state.types);
  }
  return failure(
      parser.parseTypeList(types) ||
      parser.resolveOperands(operands, types, start, state.operands) ||
      (succeeded(parser.parseOptionalArrow()) &&
       parser.parseTypeList(state.types)));
}

std::optional<Dialect::ParseOpHook>
TorchDialect::getParseOperationHook(StringRef) const {
  return ParseOpHook(parseUndefinedOp);
}

Type TorchDialect::parseType(DialectAsmParser &parser) const {
  StringRef spelling = parser.getFullSymbolSpec(), mnemonic;
  bool isVague = spelling == "vtensor" || spelling.contains('*') ||
                 spelling.contains("unk");
  if (Type type;
      !isVague && generatedTypeParser(parser, &mnemonic, type).has_value())
    return type;
  return OpaqueType::get(parser.getBuilder().getStringAttr(getNamespace()),
                         spelling);
}

void TorchDialect::printType(Type type, DialectAsmPrinter &printer) const {
  (void)generatedTypePrinter(type, printer);
}

Type ValueTensorType::parse(AsmParser &parser) {
  SmallVector<int64_t> shape;
  auto parseExtent = [&]() -> ParseResult {
    int64_t &extent = shape.emplace_back(ShapedType::kDynamic);
    if (succeeded(parser.parseOptionalQuestion()))
      return success();
    if (parser.parseInteger(extent))
      return failure();
    if (extent < 0)
      return parser.emitError(parser.getNameLoc(), "an extent is negative");
    return success();
  };
  Type element;
  if (parser.parseLess() ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                     parseExtent) ||
      parser.parseComma() || parser.parseType(element) || parser.parseGreater())
    return nullptr;
  auto tensor = parser.getChecked<RankedTensorType>(shape, element);
  return tensor ? get(parser.getContext(), tensor) : nullptr;
}

void ValueTensorType::print(AsmPrinter &printer) const {
  printer << "<[";
  llvm::interleave(
      getTensor().getShape(), printer.getStream(),
      [&](int64_t extent) {
        printer << (ShapedType::isDynamic(extent) ? "?"
                                                  : std::to_string(extent));
      },
      ",");
  printer << "]," << getTensor().getElementType() << ">";
}
