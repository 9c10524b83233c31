#include "rlx/Conversion/Utils/Entries.h"

using namespace mlir;
using namespace mlir::rlx;

Entries Entries::transposed() const {
  return map([](Term x) { return x.transposed(); });
}

Entries Entries::rotated() const {
  return map([](Term x) { return x.reverse(-1).reverse(-2); });
}

Entries Entries::narrow(int64_t axis, Index start, Index length) const {
  return map([&](Term x) { return x.narrow(axis, start, length); });
}

Entries Entries::take(int64_t axis, Term position) const {
  return map([&](Term x) { return x.gather(position.unsqueeze(0), axis); });
}

Entries Entries::keep(Term mask) const {
  return map([&](Term x) { return where(mask, x, 0); });
}

Entries Entries::sum(int64_t axis) const {
  return map([&](Term x) { return x.reduceKeeping(ReduceKind::Sum, axis); });
}

Term Entries::norm(int64_t axis) const {
  Term largest = size().reduceKeeping(ReduceKind::Max, axis),
       scale = where(largest > 0, largest, 1);
  Entries squares = map([&](Term x) { return square(x / scale); }).sum(axis);
  return sqrt(im ? squares.re + squares.im : squares.re) * scale;
}

Entries rlx::operator+(Entries a, Entries b) {
  Term re = a.re + b.re, lone = a.im ? a.im : b.im;
  return {re, a.im && b.im ? a.im + b.im
              : lone       ? lone.expand(re.shape())
                           : Term()};
}

Entries rlx::operator-(Entries a, Entries b) {
  return a + b.map([](Term x) { return -x; });
}

static Entries multiplyBy(Entries a, Entries b, Term (*product)(Term, Term)) {
  if (a.im && b.im)
    return multiply({a.re, a.im}, {b.re, b.im}, product);
  return a.im ? a.map([&](Term x) { return product(x, b.re); })
              : b.map([&](Term x) { return product(a.re, x); });
}

Entries rlx::operator*(Entries a, Entries b) {
  return multiplyBy(a, b, operator*);
}
Entries rlx::matmul(Entries a, Entries b) { return multiplyBy(a, b, matmul); }

Entries rlx::operator/(Entries a, Entries b) {
  if (!b.im)
    return a.map([&](Term x) { return x / b.re; });
  return ComplexTerm{a.re, a.im ? a.im : a.re * 0} / ComplexTerm{b.re, b.im};
}

Entries rlx::where(Term condition, Entries a, Entries b) {
  Term re = where(condition, a.re, b.re);
  if (!a.im && !b.im)
    return re;
  return {re, where(condition, a.im ? a.im : Term(0), b.im ? b.im : Term(0))
                  .expand(re.shape())};
}

Entries rlx::zerosLike(Formula &f, const Entries &a, Index rows,
                       Index columns) {
  Shape shape = a.re.shape();
  shape.pop_back_n(2);
  shape.append({rows, columns});
  return a.map([&](Term x) { return f.zeros(shape, x.getElementType()); });
}

Entries rlx::identityLike(Formula &f, const Entries &a, Index rows,
                          Index columns) {
  Entries zeros = zerosLike(f, a, rows, columns);
  auto [i, j] = Grid(f, zeros);
  return {where(equal(i, j), 1, zeros.re), zeros.im};
}

Term rlx::findLargest(Term scores, Term positions, int64_t axis,
                      Term otherwise) {
  constexpr double none = 0x1p62;
  Term found = where(equal(scores, scores.reduceKeeping(ReduceKind::Max, axis)),
                     positions, none)
                   .reduceKeeping(ReduceKind::Min, axis);
  return where(found < none, found, otherwise);
}

double rlx::getEpsilon(Term x) {
  return std::ldexp(
      2, -static_cast<int>(
             cast<FloatType>(x.getElementType()).getFPMantissaWidth()));
}

static Terms split(ArrayRef<Entries> list) {
  Terms parts;
  for (const Entries &x : list)
    llvm::append_range(parts, x.im ? Terms{x.re, x.im} : Terms{x.re});
  return parts;
}

static EntriesList join(ArrayRef<Term> parts, ArrayRef<Entries> like) {
  return llvm::map_to_vector(like, [&](const Entries &x) {
    return x.map([&](Term) { return parts.consume_front(); });
  });
}

static Terms splitAs(Formula &f, ArrayRef<Entries> list,
                     ArrayRef<Entries> like) {
  EntriesList whole;
  for (auto [x, model] : llvm::zip_equal(list, like)) {
    Shape shape = model.re.shape();
    whole.push_back(x.map([&](Term part) { return part.expand(shape); }));
    if (model.im && !x.im)
      whole.back().im = f.zeros(shape, x.re.getElementType());
  }
  return split(whole);
}

EntriesList rlx::scanEntries(
    Formula &f, ArrayRef<Entries> inits, ArrayRef<Entries> xs, size_t numSaved,
    function_ref<EntriesList(ArrayRef<Entries>, ArrayRef<Entries>)> step) {
  SmallVector<bool> saves(split(inits.drop_back(numSaved)).size(), false);
  saves.resize(split(inits).size(), true);
  Terms results =
      f.scan(split(inits), split(xs), xs.front().re.extent(0), saves,
             [&](ArrayRef<Term> carries, ArrayRef<Term> slices) {
               EntriesList before = join(carries, inits);
               return splitAs(f, step(before, join(slices, xs)), before);
             });
  results.erase(results.begin() + llvm::count(saves, false),
                results.begin() + std::ssize(saves));
  return join(results, inits);
}

EntriesList
rlx::repeatWhile(Formula &f, ArrayRef<Entries> inits,
                 function_ref<Term(ArrayRef<Entries>)> goesOn,
                 function_ref<EntriesList(ArrayRef<Entries>)> step) {
  auto values = llvm::to_vector_of<Value>(split(inits));
  auto loop =
      WhileOp::create(f, ValueRange(values).getTypes(), values, IntegerAttr());
  OpBuilder::InsertionGuard guard(f);
  auto enter = [&](Region &region) {
    Block *block =
        f.createBlock(&region, {}, loop.getResultTypes(),
                      SmallVector<Location>(values.size(), f.getLoc()));
    return join(f.terms(block->getArguments()), inits);
  };
  YieldOp::create(
      f,
      Value(
          goesOn(enter(loop.getCond())).flatten().reduce(ReduceKind::Max, 0)));
  EntriesList before = enter(loop.getBodyRegion());
  Terms next = splitAs(f, step(before), before);
  for (auto [value, given] : llvm::zip_equal(values, next))
    value = f.conform(given, value.getType());
  YieldOp::create(f, values);
  return join(f.terms(loop.getResults()), inits);
}
