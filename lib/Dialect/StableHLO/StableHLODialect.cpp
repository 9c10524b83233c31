#include "Syntax.h"

#include "rlx/Support/Inliner.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::stablehlo;
using chlo::CHLODialect;
using sdy::ShardyDialect;

#include "rlx/Dialect/StableHLO/CHLODialect.cpp.inc"
#include "rlx/Dialect/StableHLO/ShardyDialect.cpp.inc"
#include "rlx/Dialect/StableHLO/StableHLODialect.cpp.inc"
#include "rlx/Dialect/StableHLO/StableHLOEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "rlx/Dialect/StableHLO/StableHLOAttrs.cpp.inc"

#define GET_OP_CLASSES
#include "rlx/Dialect/StableHLO/StableHLOOps.cpp.inc"

#define GET_OP_CLASSES
#include "rlx/Dialect/StableHLO/CHLOOps.cpp.inc"

#define GET_OP_CLASSES
#include "rlx/Dialect/StableHLO/ShardyOps.cpp.inc"

/// Keeps an attribute that has no definition here as text.
static Attribute parseOpaque(const Dialect &dialect, DialectAsmParser &parser) {
  Builder &builder = parser.getBuilder();
  return OpaqueAttr::get(builder.getStringAttr(dialect.getNamespace()),
                         parser.getFullSymbolSpec(), builder.getNoneType());
}

void StableHLODialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "rlx/Dialect/StableHLO/StableHLOOps.cpp.inc"
      >();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "rlx/Dialect/StableHLO/StableHLOAttrs.cpp.inc"
      >();
  addInterfaces<PermissiveInliner>();
  allowUnknownOperations();
  allowUnknownTypes();
}

std::optional<Dialect::ParseOpHook>
StableHLODialect::getParseOperationHook(StringRef) const {
  return ParseOpHook(parseUndefinedOp);
}

Attribute StableHLODialect::parseAttribute(DialectAsmParser &parser,
                                           Type type) const {
  StringRef mnemonic;
  Attribute attribute;
  if (generatedAttributeParser(parser, &mnemonic, type, attribute).has_value())
    return attribute;
  return parseOpaque(*this, parser);
}

void StableHLODialect::printAttribute(Attribute attribute,
                                      DialectAsmPrinter &printer) const {
  (void)generatedAttributePrinter(attribute, printer);
}

void CHLODialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "rlx/Dialect/StableHLO/CHLOOps.cpp.inc"
      >();
  addInterfaces<PermissiveInliner>();
  allowUnknownOperations();
}

std::optional<Dialect::ParseOpHook>
CHLODialect::getParseOperationHook(StringRef) const {
  return ParseOpHook(parseUndefinedOp);
}

Attribute CHLODialect::parseAttribute(DialectAsmParser &parser, Type) const {
  return parseOpaque(*this, parser);
}

void ShardyDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "rlx/Dialect/StableHLO/ShardyOps.cpp.inc"
      >();
  addInterfaces<PermissiveInliner>();
  allowUnknownOperations();
}

std::optional<Dialect::ParseOpHook>
ShardyDialect::getParseOperationHook(StringRef) const {
  return ParseOpHook(parseUndefinedOp);
}

Attribute ShardyDialect::parseAttribute(DialectAsmParser &parser, Type) const {
  return parseOpaque(*this, parser);
}
