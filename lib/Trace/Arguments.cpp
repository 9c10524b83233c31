#include "Arguments.h"

#include "rlx/Dialect/RLX/Utils/Extents.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::rlx;
using Kind = OpParameter::Kind;

namespace {

/// Reads the words of one argument. After an error it goes on with stand-ins.
class ArgumentReader {
public:
  ArgumentReader(TensorBuilder &b, const OpParameter &parameter,
                 ArrayRef<std::string> words, ValueRange operands)
      : b(b), parameter(parameter), words(words), operands(operands) {}

  void addOperands(OperationState &state);
  Attribute readAttribute(Type elementType);

  bool hasFailed = false;

private:
  void expect(bool holds, const Twine &expected, StringRef word) {
    if (!holds && !std::exchange(hasFailed, true))
      b.emitError() << "expected " << expected.str() << " for `"
                    << parameter.name << "`, got " << word.str();
  }

  StringRef getSingle();
  int64_t readInteger(StringRef word);
  double readReal(StringRef word);
  bool readBoolean(StringRef word);
  Attribute readNumber(StringRef word, Type type);
  Value readTensor(StringRef word);
  Index readIndex(StringRef word);

  TensorBuilder &b;
  const OpParameter &parameter;
  ArrayRef<std::string> words;
  ValueRange operands;
};

} // namespace

StringRef ArgumentReader::getSingle() {
  expect(words.size() == 1, "one value", std::to_string(words.size()));
  return words.empty() ? StringRef() : words.front();
}

int64_t ArgumentReader::readInteger(StringRef word) {
  int64_t value = 0;
  expect(llvm::to_integer(word, value, 10) && value != ShapedType::kDynamic,
         "an integer", word);
  return hasFailed ? 0 : value;
}

double ArgumentReader::readReal(StringRef word) {
  APFloat value(0.0);
  expect(!llvm::errorToBool(
             value.convertFromString(word, APFloat::rmNearestTiesToEven)
                 .takeError()),
         "a number", word);
  return value.convertToDouble();
}

bool ArgumentReader::readBoolean(StringRef word) {
  expect(word == "true" || word == "false", "true or false", word);
  return word == "true";
}

Attribute ArgumentReader::readNumber(StringRef word, Type type) {
  if (isa<FloatType>(type))
    return b.getFloatAttr(type, readReal(word));
  if (type.isInteger(1))
    return b.getBoolAttr(readBoolean(word));
  int64_t signedValue = 0;
  uint64_t value = 0;
  unsigned width = type.getIntOrFloatBitWidth();
  bool fits = isUnsigned(type) ? llvm::to_integer(word, value, 10) &&
                                     llvm::isUIntN(width, value)
                               : llvm::to_integer(word, signedValue, 10) &&
                                     llvm::isIntN(width, signedValue);
  expect(fits, llvm::formatv("an integer that fits {0}", type), word);
  return b.getIntegerAttr(type, APInt(64, value | signedValue).trunc(width));
}

Value ArgumentReader::readTensor(StringRef word) {
  size_t position = 0;
  expect(word.starts_with("%") &&
             llvm::to_integer(word.drop_front(), position, 10) &&
             position < operands.size(),
         "one of the " + Twine(operands.size()) + " operands, like %0,", word);
  return hasFailed ? b.fromIndex(0) : operands[position];
}

Index ArgumentReader::readIndex(StringRef word) {
  if (!word.starts_with("%"))
    return readInteger(word);
  Value scalar = readTensor(word);
  expect(getRank(scalar) == 0 && getElementTypeOrSelf(scalar).isInteger(),
         "an integer scalar", llvm::formatv("{0}", scalar.getType()).str());
  return hasFailed ? 0 : readExtent(b, scalar);
}

/// One size of a reshape may be -1, for what the others leave.
static void inferSize(TensorBuilder &b, Value input, Shape &sizes) {
  Index *open = llvm::find_if(sizes, [](Index size) { return size.is(-1); });
  if (open == sizes.end())
    return;
  *open = 1;
  *open = product(b.shapeOf(input)) / max(product(sizes), 1);
}

void ArgumentReader::addOperands(OperationState &state) {
  if (parameter.kind != Kind::Tensors && parameter.kind < Kind::Extents &&
      (parameter.isRequired || !words.empty()))
    (void)getSingle();
  Shape list;
  for (StringRef word : words) {
    if (parameter.kind == Kind::MixedList) {
      list.push_back(readIndex(word));
    } else if (parameter.kind >= Kind::Extent) {
      state.addOperands(readIndex(word).materialize(b));
    } else if (Value x = readTensor(word); parameter.kind == Kind::Condition) {
      expect(x.getType() == RankedTensorType::get({}, b.getI1Type()),
             "a boolean scalar", llvm::formatv("{0}", x.getType()).str());
      state.addOperands(hasFailed ? x : readFlag(b, x));
    } else {
      state.addOperands(x);
    }
  }
  if (parameter.kind != Kind::MixedList)
    return;
  if (state.name.getStringRef() == ReshapeOp::getOperationName())
    inferSize(b, state.operands.front(), list);
  state.addOperands(getDynamics(list));
  state.addAttribute(("static_" + parameter.name).str(),
                     b.getDenseI64ArrayAttr(getStatics(list)));
}

Attribute ArgumentReader::readAttribute(Type elementType) {
  switch (parameter.kind) {
  case Kind::Integer:
    return b.getI64IntegerAttr(readInteger(getSingle()));
  case Kind::Integers:
    return b.getDenseI64ArrayAttr(llvm::map_to_vector(
        words, [&](StringRef word) { return readInteger(word); }));
  case Kind::Real:
    return b.getF64FloatAttr(readReal(getSingle()));
  case Kind::Element:
    return readNumber(getSingle(), elementType);
  case Kind::Literal:
    return DenseElementsAttr::get(RankedTensorType::get({}, elementType),
                                  readNumber(getSingle(), elementType));
  case Kind::Flag:
    return readBoolean(getSingle()) ? b.getUnitAttr() : nullptr;
  case Kind::Boolean:
    return b.getBoolAttr(readBoolean(getSingle()));
  case Kind::Booleans:
    return b.getDenseBoolArrayAttr(llvm::map_to_vector(
        words, [&](StringRef word) { return readBoolean(word); }));
  case Kind::Dictionary: {
    Attribute entries = parseAttribute(getSingle(), b.getContext());
    expect(isa_and_present<DictionaryAttr>(entries), "a dictionary",
           getSingle());
    return entries;
  }
  case Kind::Enum: {
    SmallVector<StringRef> cases = parameter.getCases();
    StringRef *found = llvm::find(cases, getSingle());
    expect(found != cases.end(), "one of " + llvm::join(cases, ", "),
           getSingle());
    return b.getI32IntegerAttr(found - cases.begin());
  }
  default:
    return b.getStringAttr(getSingle());
  }
}

FailureOr<SmallVector<RankedTensorType>>
rlx::readTypes(TensorBuilder &b, const OpRequest &request) {
  SmallVector<RankedTensorType> types;
  for (const std::string &word : request.arguments.lookup("type")) {
    Type type = parseType("tensor<" + word + ">", b.getContext());
    if (!type || !isSupportedTensorType(type))
      return LogicalResult(
          b.emitError() << "'" << word << "' is not a type that rlx ops take");
    types.push_back(cast<RankedTensorType>(type));
  }
  return types;
}

LogicalResult rlx::readArguments(TensorBuilder &b, const OpRequest &request,
                                 ValueRange operands, Type resultElement,
                                 OperationState &state) {
  SmallVector<int32_t> segments;
  for (const OpParameter &parameter : request.schema->parameters) {
    OpRequest::Words words = request.arguments.lookup(parameter.name);
    ArgumentReader reader(b, parameter, words, operands);
    if (parameter.isOperand()) {
      size_t before = state.operands.size();
      reader.addOperands(state);
      segments.push_back(state.operands.size() - before);
    } else if (request.arguments.contains(parameter.name)) {
      if (parameter.kind == Kind::Literal && !resultElement)
        return b.emitError() << "`type` is missing";
      if (Attribute value = reader.readAttribute(
              parameter.kind == Kind::Element
                  ? getElementTypeOrSelf(state.operands.front())
                  : resultElement))
        state.addAttribute(parameter.name, value);
    }
    if (reader.hasFailed)
      return failure();
  }
  if (state.name.hasTrait<OpTrait::AttrSizedOperandSegments>())
    state.addAttribute("operandSegmentSizes", b.getDenseI32ArrayAttr(segments));
  return state.name.verifyInherentAttrs(state.attributes,
                                        [&] { return b.emitError(); });
}
