// The numbers and the lists of Python.

#include "Rules.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

static Datum makeNumber(Term x) { return Datum(Datum::Kind::Number, x); }

static bool isInteger(const Operand &x) {
  return x.term.getElementType().isInteger();
}

static Index readIndex(Call &b, const Operand &x) {
  Index index;
  b.require(!read(b, x, index), "expected an integer");
  return index;
}

/// Python's quotient, which rounds down.
static Index floorDivide(Call &b, Index x, Index y) {
  if (y.isStatic())
    b.require(!y.is(0), "integer division by zero");
  else
    AssertOp::create(b, b.isLess(0, max(y, 0 - y)), "integer division by zero",
                     ValueRange());
  if (!y.isStatic() || y.getStatic() <= 0) {
    x = b.select(b.isLess(y, 0), 0 - x, x);
    y = max(max(y, 0 - y), 1);
  }
  Index below = ceilDiv(max(0 - x, 0), y);
  return max(x, 0) / y - below;
}

/// Integers stay extents where they can. All else is computed as tensors.
static void addOperator(Rules &rules, const Twine &names, BinaryKind kind,
                        Index (*onIntegers)(Index, Index)) {
  rules.add(names, [=](Call &b, const Operand &x, const Operand &y) {
    if (onIntegers && isInteger(x) && isInteger(y)) {
      Index lhs = readIndex(b, x);
      return b.wrap(onIntegers(lhs, readIndex(b, y)));
    }
    Term lhs = x.term.cast(b.getF64Type());
    return makeNumber(combine(kind, lhs, y.term.cast(b.getF64Type())));
  });
}

static std::string listOverloads(StringRef name) {
  return llvm::formatv("{0}.int {0}.float {0}.float_int {0}.int_float {0}.bool",
                       name);
}

static void addArithmetic(Rules &rules) {
  addOperator(rules, listOverloads("add"), BinaryKind::Add, operator+);
  addOperator(rules, listOverloads("sub"), BinaryKind::Sub, operator-);
  addOperator(rules, listOverloads("mul"), BinaryKind::Mul, operator*);
  addOperator(rules, listOverloads("div"), BinaryKind::Div, nullptr);
  addOperator(rules, listOverloads("pow"), BinaryKind::Pow, nullptr);
  addOperator(rules, listOverloads("prim.max"), BinaryKind::Max, rlx::max);
  addOperator(rules, listOverloads("prim.min"), BinaryKind::Min, rlx::min);
  rules.add("floordiv.int", [](Call &b, Index x, Index y) {
    return b.wrap(floorDivide(b, x, y));
  });
  rules.add("remainder.int", [](Call &b, Index x, Index y) {
    return b.wrap(x - floorDivide(b, x, y) * y);
  });
  rules.add("neg.int", [](Call &b, Index x) { return b.wrap(0 - x); });
  for (UnaryKind kind : {UnaryKind::Ceil, UnaryKind::Floor, UnaryKind::Neg,
                         UnaryKind::Round, UnaryKind::Sqrt})
    rules.add(stringifyEnum(kind) +
                  (kind == UnaryKind::Sqrt ? ".float sqrt.int" : ".float"),
              [kind](Call &b, const Operand &x) {
                return makeNumber(x.term.cast(b.getF64Type()).apply(kind));
              });

  using enum CompareKind;
  for (CompareKind kind : {Eq, Ne, Lt, Le, Gt, Ge})
    rules.add(listOverloads(stringifyEnum(kind)),
              [kind](Call &b, const Operand &x, const Operand &y) {
                Type type = isInteger(x) && isInteger(y) ? Type(b.getI64Type())
                                                         : b.getF64Type();
                Term lhs = x.term.cast(type);
                return makeNumber(compare(kind, lhs, y.term.cast(type)));
              });
  rules.add("prim.ite", [](Call &, const Operand &condition, const Operand &x,
                           const Operand &y) {
    return makeNumber(where(condition.term, x.term, y.term));
  });
  rules.add("__not__",
            [](Call &, const Operand &x) { return makeNumber(~x.term); });
  rules.add("__and__.bool", [](Call &, const Operand &x, const Operand &y) {
    return makeNumber(x.term & y.term);
  });
  rules.add("__or__.bool", [](Call &, const Operand &x, const Operand &y) {
    return makeNumber(x.term | y.term);
  });
}

static Results convert(Call &b, const Operand &x) {
  if (x.getConstant() && x.term.getElementType().isInteger(1))
    return b.wrap(*x.getConstant() != 0);
  Type wide = isInteger(x) ? Type(b.getI64Type()) : b.getF64Type();
  return makeNumber(x.term.reshape({}).cast(wide));
}

void aten::populateNumberRules(Rules &rules) {
  addArithmetic(rules);
  rules.add("_local_scalar_dense item ScalarImplicit IntImplicit FloatImplicit "
            "Int.Tensor "
            "Int.Scalar Int.bool Int.float Float.Tensor Float.Scalar "
            "Bool.Tensor Bool.int "
            "Bool.float",
            convert);
  auto getExtent = [](Call &b, ComplexTerm x, int64_t axis) -> Results {
    axis = b.normalize(axis, x.re.rank());
    return b.getFailure().empty() ? b.wrap(x.re.extent(axis)) : Datum();
  };
  rules.add("size.int sym_size.int", getExtent);
  rules.addComplex("size.int sym_size.int", getExtent);
  rules.add("size", [](Call &b, Term x) {
    std::vector<Datum> extents;
    for (Index extent : x.shape())
      extents.push_back(b.wrap(extent));
    return Datum::makeList(extents);
  });
  rules.add("numel sym_numel",
            [](Call &b, Term x) { return b.wrap(product(x.shape())); });
  rules.add("dim", [](Call &b, Term x) { return b.wrap(x.rank()); });

  auto unpack = [](Call &b, Ignored) {
    return Results(ArrayRef(b.getOperands().front().items));
  };
  auto getItem = [](Call &b, Ignored, int64_t position) -> Results {
    const std::vector<Datum> &items = b.getOperands().front().items;
    position = b.normalize(position, std::ssize(items));
    return b.getFailure().empty() ? items[position] : Datum();
  };
  rules.add("prim.ListUnpack", unpack);
  rules.addComplex("prim.ListUnpack", unpack);
  rules.add("__getitem__.t", getItem);
  rules.addComplex("__getitem__.t", getItem);

  rules.add("_assert_scalar _assert_async.msg",
            [](Call &b, const Operand &x, StringRef message) {
              b.assertAll(x.term.cast(b.getI1Type()), message);
              return Results();
            });
  // These speak of types, or advise on ranges.
  auto ignore = [](Call &, Rest) { return Results(); };
  rules.add("_assert_tensor_metadata sym_constrain_range "
            "sym_constrain_range_for_size",
            ignore);
  rules.addComplex("_assert_tensor_metadata", ignore);
}
