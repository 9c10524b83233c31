#include "Syntax.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::rlx::stablehlo;

using Delimiter = AsmParser::Delimiter;
using Dims = SmallVector<int64_t>;

/// `[b, 0, f]`, where `letters` are the two that it must have.
static ParseResult parseLayout(AsmParser &parser, StringRef letters,
                               Dims &dims) {
  SMLoc loc = parser.getCurrentLocation();
  Dims roles;
  auto parseRole = [&]() -> ParseResult {
    for (auto [role, letter] : llvm::enumerate(letters))
      if (succeeded(parser.parseOptionalKeyword(letters.substr(role, 1)))) {
        roles.push_back(role);
        return success();
      }
    uint16_t spatial = 0;
    if (parser.parseInteger(spatial))
      return failure();
    roles.push_back(2 + spatial);
    return success();
  };
  if (parser.parseCommaSeparatedList(Delimiter::Square, parseRole))
    return failure();
  if (roles.size() < 2 || !isPermutationVector(roles))
    return parser.emitError(loc)
           << "expected each of `" << letters.take_front() << "`, `"
           << letters.take_back() << "` and the spatial dimensions once";
  dims = invertPermutationVector(roles);
  return success();
}

static void printLayout(AsmPrinter &printer, StringRef letters,
                        ArrayRef<int64_t> dims) {
  printer << '[';
  llvm::interleaveComma(invertPermutationVector(dims), printer,
                        [&](int64_t role) {
                          if (role < 2)
                            printer << letters[role];
                          else
                            printer << role - 2;
                        });
  printer << ']';
}

ParseResult
rlx::stablehlo::parseConvDimensions(AsmParser &parser,
                                    ConvDimensionNumbersAttr &dims) {
  SMLoc loc = parser.getCurrentLocation();
  Dims input, kernel, output;
  if (parseLayout(parser, "bf", input) || parser.parseKeyword("x") ||
      parseLayout(parser, "oi", kernel) || parser.parseArrow() ||
      parseLayout(parser, "bf", output))
    return failure();
  if (kernel.size() != input.size() || output.size() != input.size())
    return parser.emitError(loc, "expected three layouts of one rank");
  dims =
      ConvDimensionNumbersAttr::get(parser.getContext(), input, kernel, output);
  return success();
}

void rlx::stablehlo::printConvDimensions(AsmPrinter &printer, Operation *,
                                         ConvDimensionNumbersAttr dims) {
  printLayout(printer, "bf", dims.getInput());
  printer << 'x';
  printLayout(printer, "oi", dims.getKernel());
  printer << "->";
  printLayout(printer, "bf", dims.getOutput());
}

/// `input_batch_dimension = 0, ...`, in any order. One that is 0 or empty may
/// be left out.
static ParseResult parseRawDimensions(AsmParser &parser,
                                      ConvDimensionNumbersAttr &dims) {
  constexpr std::array<StringLiteral, 9> names{
      "input_batch_dimension",          "input_feature_dimension",
      "input_spatial_dimensions",       "kernel_output_feature_dimension",
      "kernel_input_feature_dimension", "kernel_spatial_dimensions",
      "output_batch_dimension",         "output_feature_dimension",
      "output_spatial_dimensions"};
  SMLoc loc = parser.getCurrentLocation();
  std::array<Dims, 3> layouts{Dims(2), Dims(2), Dims(2)};
  auto parseField = [&]() -> ParseResult {
    StringRef name;
    if (parser.parseKeyword(&name) || parser.parseEqual())
      return failure();
    size_t field = llvm::find(names, name) - names.begin();
    if (field == names.size())
      return parser.emitError(loc, "unknown field '" + name + "'");
    Dims &layout = layouts[field / 3];
    if (field % 3 < 2)
      return parser.parseInteger(layout[field % 3]);
    return parser.parseCommaSeparatedList(Delimiter::Square, [&] {
      return parser.parseInteger(layout.emplace_back());
    });
  };
  if (parser.parseCommaSeparatedList(parseField))
    return failure();
  for (const Dims &layout : layouts)
    if (layout.size() != layouts[0].size() || !isPermutationVector(layout))
      return parser.emitError(
          loc, "expected three layouts of one rank, with each axis once");
  dims = ConvDimensionNumbersAttr::get(parser.getContext(), layouts[0],
                                       layouts[1], layouts[2]);
  return success();
}

Attribute ConvDimensionNumbersAttr::parse(AsmParser &parser, Type) {
  ConvDimensionNumbersAttr dims;
  if (parser.parseLess() ||
      (succeeded(parser.parseOptionalKeyword("raw"))
           ? parseRawDimensions(parser, dims)
           : parseConvDimensions(parser, dims)) ||
      parser.parseGreater())
    return nullptr;
  return dims;
}

void ConvDimensionNumbersAttr::print(AsmPrinter &printer) const {
  printer << '<';
  printConvDimensions(printer, nullptr, *this);
  printer << '>';
}

static ParseResult parsePadding(OpAsmParser &parser,
                                DenseIntElementsAttr &padding) {
  Dims pads;
  if (parser.parseCommaSeparatedList(Delimiter::Square, [&] {
        return failure(
            parser.parseLSquare() || parser.parseInteger(pads.emplace_back()) ||
            parser.parseComma() || parser.parseInteger(pads.emplace_back()) ||
            parser.parseRSquare());
      }))
    return failure();
  padding = DenseIntElementsAttr::get(
      RankedTensorType::get({std::ssize(pads) / 2, 2},
                            parser.getBuilder().getI64Type()),
      pads);
  return success();
}

/// A flag is a word, or a number.
static ParseResult parseFlags(OpAsmParser &parser,
                              DenseBoolArrayAttr &attribute) {
  SmallVector<bool> flags;
  if (parser.parseCommaSeparatedList(Delimiter::Square, [&] {
        IntegerAttr flag;
        ParseResult result = parser.parseAttribute(flag);
        flags.push_back(flag && !flag.getValue().isZero());
        return result;
      }))
    return failure();
  attribute = parser.getBuilder().getDenseBoolArrayAttr(flags);
  return success();
}

ParseResult rlx::stablehlo::parseWindow(OpAsmParser &parser,
                                        DenseI64ArrayAttr &strides,
                                        DenseIntElementsAttr &padding,
                                        DenseI64ArrayAttr &lhsDilation,
                                        DenseI64ArrayAttr &rhsDilation,
                                        DenseBoolArrayAttr &reversal) {
  return parser.parseCommaSeparatedList(
      Delimiter::Braces, [&]() -> ParseResult {
        SMLoc loc = parser.getCurrentLocation();
        StringRef key;
        if (parser.parseKeyword(&key) || parser.parseEqual())
          return failure();
        if (key == "pad")
          return parsePadding(parser, padding);
        if (key == "reverse")
          return parseFlags(parser, reversal);
        DenseI64ArrayAttr *list = key == "stride"       ? &strides
                                  : key == "lhs_dilate" ? &lhsDilation
                                  : key == "rhs_dilate" ? &rhsDilation
                                                        : nullptr;
        if (!list)
          return parser.emitError(loc) << "a window has no `" << key << "`";
        FailureOr<Dims> values = parseDims(parser);
        if (succeeded(values))
          *list = parser.getBuilder().getDenseI64ArrayAttr(*values);
        return LogicalResult(values);
      });
}

void rlx::stablehlo::printWindow(OpAsmPrinter &printer, Operation *,
                                 DenseI64ArrayAttr strides,
                                 DenseIntElementsAttr padding,
                                 DenseI64ArrayAttr lhsDilation,
                                 DenseI64ArrayAttr rhsDilation,
                                 DenseBoolArrayAttr reversal) {
  llvm::ListSeparator comma;
  auto printList = [&](StringRef key, auto list) {
    if (!list)
      return;
    printer << StringRef(comma) << key << " = ";
    printer.printStrippedAttrOrType(list);
  };
  printer << '{';
  printList("stride", strides);
  if (padding) {
    Dims pads(padding.getValues<int64_t>());
    printer << StringRef(comma) << "pad = [";
    llvm::interleaveComma(
        llvm::seq(pads.size() / 2), printer, [&](size_t axis) {
          printDims(printer, ArrayRef(pads).slice(2 * axis, 2));
        });
    printer << ']';
  }
  printList("lhs_dilate", lhsDilation);
  printList("rhs_dilate", rhsDilation);
  printList("reverse", reversal);
  printer << '}';
}
