#include "Rules.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

static Term fill(Call &b, ArrayRef<Index> shape, const Datum &value) {
  return b.asResult(value).expand(shape);
}

static Term fillWith(Call &b, ArrayRef<Index> shape, double value) {
  return b.term(b.scalar(b.getElementType(), value)).expand(shape);
}

static Results arange(Call &b, const Datum &start, const Datum &end,
                      const Datum &step) {
  if (step.getConstant() == 0)
    return b.fail("the step is 0");
  Index first, last, count;
  int64_t stride = 0;
  bool isWhole =
      !read(b, start, first) && !read(b, end, last) && !read(b, step, stride);
  Type type = isWhole ? Type(b.getI64Type()) : b.getF64Type();
  Term from = start.term.cast(type), by = step.term.cast(type);
  if (isWhole) {
    count = ceilDiv(max(stride > 0 ? last - first : first - last, 0),
                    std::abs(stride));
  } else if (start.getConstant() && end.getConstant() && step.getConstant()) {
    double exact =
        (*end.getConstant() - *start.getConstant()) / *step.getConstant();
    if (!(exact >= 0 && exact <= kMaxElements))
      return b.fail("the step does not lead from the start to the end");
    count = static_cast<int64_t>(std::ceil(exact));
  } else {
    Term exact = (end.term.cast(type) - from) / by;
    count =
        getScalarAsIndex(b, exact.apply(UnaryKind::Ceil).cast(b.getI64Type()));
  }
  Term steps = b.scale(b.range(count, type), step);
  return start.getConstant() == 0 ? steps : steps + from;
}

static Term eye(Call &b, Index rows, Index columns) {
  return equal(b.range(rows).unsqueeze(1), b.range(columns));
}

void aten::populateSourceRules(Rules &rules) {
  // What `empty` holds is not defined.
  for (auto [name, value] :
       {std::pair{"empty", 0}, {"zeros", 0}, {"ones", 1}}) {
    rules.add(name, [value](Call &b, const Sizes &sizes, Rest) {
      return fillWith(b, sizes, value);
    });
    rules.add("new_" + Twine(name),
              [value](Call &b, Ignored, const Sizes &sizes, Rest) {
                return fillWith(b, sizes, value);
              });
    rules.add(Twine(name) + "_like", [value](Call &b, Term x, Rest) {
      return fillWith(b, x.shape(), value);
    });
  }
  rules.add(
      "empty.memory_format empty_strided empty_permuted",
      [](Call &b, const Sizes &sizes, Rest) { return fillWith(b, sizes, 0); });
  rules.add("new_empty_strided", [](Call &b, Ignored, const Sizes &sizes,
                                    Rest) { return fillWith(b, sizes, 0); });
  rules.add("zero", [](Call &b, Term x) { return fillWith(b, x.shape(), 0); });
  rules.add("full", [](Call &b, const Sizes &sizes, const Operand &value,
                       Rest) { return fill(b, sizes, value); });
  rules.add("new_full",
            [](Call &b, Ignored, const Sizes &sizes, const Operand &value,
               Rest) { return fill(b, sizes, value); });
  rules.add("full_like fill.Scalar fill.Tensor",
            [](Call &b, Term x, const Operand &value, Rest) {
              return fill(b, x.shape(), value);
            });
  rules.add("scalar_tensor tensor.bool tensor.float tensor.int "
            "prim.NumToTensor.Scalar",
            [](Call &, const Operand &value, Rest) { return value.term; });
  rules.add("tensor", [](Call &b, const SmallVector<Operand, 0> &items, Rest) {
    Terms elements{b.zeros(Index(0), b.getElementType())};
    for (const Operand &item : items)
      elements.push_back(b.asResult(item).reshape(Index(1)));
    // Torch-MLIR lists the elements of a matrix as it does those of a vector.
    RankedTensorType type = b.getResultType();
    Term all = concat(elements, 0);
    return type && type.hasStaticShape() ? all.reshape(Shape(type.getShape()))
                                         : all;
  });
  rules.add("_shape_as_tensor", [](Call &b, Term x) {
    Terms extents{b.zeros(Index(0), b.getI64Type())};
    for (Index extent : x.shape())
      extents.push_back(b.number(extent).unsqueeze(0));
    return concat(extents, 0);
  });

  rules.add("arange", [](Call &b, const Operand &end, Rest) {
    return arange(b, b.wrap(0), end, b.wrap(1));
  });
  rules.add("arange.start",
            [](Call &b, const Operand &start, const Operand &end, Rest) {
              return arange(b, start, end, b.wrap(1));
            });
  rules.add("arange.start_step",
            [](Call &b, const Operand &start, const Operand &end,
               const Operand &step,
               Rest) { return arange(b, start, end, step); });
  rules.add("prims.iota",
            [](Call &b, Index count, Index start, Index step, Rest) {
              return b.range(count) * b.number(step) + b.number(start);
            });
  rules.add("eye",
            [](Call &b, Index size, Rest) { return eye(b, size, size); });
  rules.add("eye.m", [](Call &b, Index rows, Index columns, Rest) {
    return eye(b, rows, columns);
  });
}
