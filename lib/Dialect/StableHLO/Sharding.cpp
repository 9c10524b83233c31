#include "rlx/Dialect/StableHLO/Sharding.h"

#include "Syntax.h"

#include "mlir/IR/SymbolTable.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::sdy;

/// No job has more ranks.
constexpr int64_t kMaxRanks = 1 << 16;

static StringRef getText(Attribute attribute) {
  auto opaque = dyn_cast_if_present<OpaqueAttr>(attribute);
  return opaque ? opaque.getAttrData() : StringRef();
}

static Attribute makeOpaque(const Twine &text, MLIRContext *context) {
  return OpaqueAttr::get(StringAttr::get(context, "sdy"), text.str(),
                         NoneType::get(context));
}

/// The items between the first bracket of `text` and its match.
static SmallVector<StringRef> getItems(StringRef text) {
  SmallVector<StringRef> items;
  size_t start = 0;
  int depth = 0;
  bool isQuoted = false;
  for (auto [i, letter] : llvm::enumerate(text)) {
    isQuoted ^= letter == '"';
    if (isQuoted)
      continue;
    if (StringRef("<[{(").contains(letter) && depth++ == 0)
      start = i + 1;
    bool isEnd = StringRef(">]})").contains(letter) && --depth == 0;
    if (isEnd || (letter == ',' && depth == 1)) {
      if (StringRef item = text.slice(start, i).trim(); !item.empty())
        items.push_back(item);
      start = i + 1;
    }
    if (isEnd)
      break;
  }
  return items;
}

SmallVector<StringRef> sdy::splitShardings(Attribute perValue) {
  SmallVector<StringRef> list = getItems(getText(perValue));
  return list.empty() ? list : getItems(list.front());
}

Attribute sdy::joinShardings(ArrayRef<StringRef> shardings,
                             MLIRContext *context) {
  return makeOpaque("sharding_per_value<[" + llvm::join(shardings, ", ") + "]>",
                    context);
}

void sdy::inlineMeshes(ManualComputationOp op) {
  auto module = op->getParentOfType<ModuleOp>();
  auto inlineInto = [&](Attribute perValue) {
    SmallVector<std::string> texts;
    for (StringRef sharding : splitShardings(perValue)) {
      SmallVector<StringRef> items = getItems(sharding);
      for (MeshOp mesh : module.getOps<MeshOp>())
        if (!items.empty() && items.front().starts_with("@") &&
            items.front().drop_front().trim('"') == mesh.getSymName())
          items.front() = getText(mesh.getMesh());
      texts.push_back("<" + llvm::join(items, ", ") + ">");
    }
    return joinShardings(llvm::to_vector_of<StringRef>(texts), op.getContext());
  };
  op.setInShardingsAttr(inlineInto(op.getInShardings()));
  op.setOutShardingsAttr(inlineInto(op.getOutShardings()));
}

namespace {
struct DeviceMesh {
  struct Axis {
    StringRef name;
    int64_t size = 1, stride = 1;
  };

  /// `mesh<["a"=2, "b"=2], device_ids=[3, 2, 1, 0]>`
  static FailureOr<DeviceMesh> read(StringRef text);
  AxisSplit split(int64_t tensorAxis, ArrayRef<Axis> over) const;

  SmallVector<Axis> axes;
  /// The rank at each row-major position.
  SmallVector<int64_t> ranks;
};
} // namespace

FailureOr<DeviceMesh> DeviceMesh::read(StringRef text) {
  SmallVector<StringRef> items = getItems(text);
  if (!text.starts_with("mesh") || items.empty())
    return failure();
  DeviceMesh mesh;
  int64_t count = 1;
  SmallVector<StringRef> entries = getItems(items.front());
  for (StringRef entry : llvm::reverse(entries)) {
    auto [name, digits] = entry.rsplit('=');
    int64_t size = 0;
    if (digits.trim().getAsInteger(10, size) || size < 1 ||
        size > kMaxRanks / count)
      return failure();
    mesh.axes.push_back({name.trim(), size, count});
    count *= size;
  }
  auto inOrder = llvm::to_vector(llvm::seq(count));
  if (items.size() == 1)
    mesh.ranks = inOrder;
  else
    for (StringRef id : getItems(items[1]))
      if (id.getAsInteger(10, mesh.ranks.emplace_back()))
        return failure();
  SmallVector<int64_t> sorted = mesh.ranks;
  llvm::sort(sorted);
  if (sorted != inOrder)
    return failure();
  return mesh;
}

AxisSplit DeviceMesh::split(int64_t tensorAxis, ArrayRef<Axis> over) const {
  AxisSplit split{tensorAxis, 1, SmallVector<int64_t>(ranks.size()), {}};
  for (const Axis &axis : over)
    split.numParts *= axis.size;
  // A group is known by the position of its first member.
  SmallVector<std::array<int64_t, 3>> order;
  for (auto [position, rank] : llvm::enumerate(ranks)) {
    auto first = static_cast<int64_t>(position);
    for (const Axis &axis : over) {
      int64_t coordinate = first / axis.stride % axis.size;
      split.parts[rank] = split.parts[rank] * axis.size + coordinate;
      first -= coordinate * axis.stride;
    }
    order.push_back({first, split.parts[rank], rank});
  }
  llvm::sort(order);
  for (const auto &entry : order)
    split.groups.push_back(entry.back());
  return split;
}

FailureOr<SmallVector<AxisSplit>>
sdy::readSplits(StringRef sharding, Attribute manualAxes, int64_t rank) {
  SmallVector<StringRef> items = getItems(sharding),
                         manual = getItems(getText(manualAxes));
  if (items.size() < 2 || llvm::any_of(items, [](StringRef item) {
        return item.starts_with("unreduced") && !getItems(item).empty();
      }))
    return failure();
  FailureOr<DeviceMesh> mesh = DeviceMesh::read(items[0]);
  SmallVector<StringRef> dimensions = getItems(items[1]);
  if (failed(mesh) || std::ssize(dimensions) != rank)
    return failure();
  SmallVector<AxisSplit> splits;
  DenseSet<StringRef> used;
  for (int64_t axis : llvm::seq(rank)) {
    SmallVector<DeviceMesh::Axis> over;
    for (StringRef name : getItems(dimensions[axis])) {
      if (!llvm::is_contained(manual, name))
        continue;
      auto *found = llvm::find_if(mesh->axes, [&](const DeviceMesh::Axis &a) {
        return a.name == name;
      });
      if (found == mesh->axes.end() || !used.insert(name).second)
        return failure();
      over.push_back(*found);
    }
    if (AxisSplit split = mesh->split(axis, over); split.numParts > 1)
      splits.push_back(std::move(split));
  }
  return splits;
}

/// `name=[...]` or `name={...}`, as the attribute that the generic form has.
static ParseResult parseField(OpAsmParser &parser, OperationState &state,
                              StringRef name, StringRef before,
                              StringRef after) {
  Attribute body;
  if (parser.parseKeyword(name) || parser.parseEqual() ||
      stablehlo::parseOpaqueBody(parser, body, "sdy", ""))
    return failure();
  state.addAttribute(
      name, makeOpaque(before + getText(body) + after, parser.getContext()));
  return success();
}

ParseResult ManualComputationOp::parse(OpAsmParser &parser,
                                       OperationState &state) {
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  SmallVector<OpAsmParser::Argument> arguments;
  FunctionType type;
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseOperandList(operands, AsmParser::Delimiter::Paren) ||
      parseField(parser, state, "in_shardings", "sharding_per_value<", ">") ||
      parseField(parser, state, "out_shardings", "sharding_per_value<", ">") ||
      parseField(parser, state, "manual_axes", "manual_axes", "") ||
      parser.parseArgumentList(arguments, AsmParser::Delimiter::Paren,
                               /*allowType=*/true) ||
      parser.parseRegion(*state.addRegion(), arguments) ||
      parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColonType(type))
    return failure();
  state.addTypes(type.getResults());
  return parser.resolveOperands(operands, type.getInputs(), loc,
                                state.operands);
}

void ManualComputationOp::print(OpAsmPrinter &printer) {
  printer << '(' << getTensors() << ") in_shardings=["
          << llvm::join(splitShardings(getInShardings()), ", ")
          << "] out_shardings=["
          << llvm::join(splitShardings(getOutShardings()), ", ")
          << "] manual_axes={"
          << llvm::join(getItems(getText(getManualAxes())), ", ") << "} (";
  llvm::interleaveComma(
      getBody().getArguments(), printer,
      [&](BlockArgument x) { printer.printRegionArgument(x); });
  printer << ") ";
  printer.printRegion(getBody(), /*printEntryBlockArgs=*/false);
  printer.printOptionalAttrDict((*this)->getAttrs(), getAttributeNames());
  printer << " : ";
  printer.printFunctionalType(*this);
}

LogicalResult ManualComputationOp::verify() {
  Block &block = getBody().front();
  if (block.empty() || !isa<ReturnOp>(block.back()))
    return emitOpError("expects its body to end in `sdy.return`");
  if (splitShardings(getInShardings()).size() != getNumOperands() ||
      block.getNumArguments() != getNumOperands())
    return emitOpError("expects a sharding and an argument for each operand");
  if (splitShardings(getOutShardings()).size() != getNumResults() ||
      block.back().getNumOperands() != getNumResults())
    return emitOpError(
        "expects a sharding and a returned value for each result");
  return success();
}
