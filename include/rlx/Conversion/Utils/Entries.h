#ifndef RLX_CONVERSION_UTILS_ENTRIES_H
#define RLX_CONVERSION_UTILS_ENTRIES_H

// Lets a factorization be written once, for real and for complex matrices.

#include "rlx/Dialect/RLX/Utils/ComplexTerm.h"

namespace mlir::rlx {

/// A batch of matrices. A row, a column or a number of each keeps both axes.
struct Entries {
  /// Real entries have no `im`, and cost nothing for it.
  /*implicit*/ Entries(Term re = {}, Term im = {}) : re(re), im(im) {}
  /*implicit*/ Entries(ComplexTerm z) : re(z.re), im(z.im) {}

  Entries map(function_ref<Term(Term)> apply) const {
    return {apply(re), im ? apply(im) : Term()};
  }
  Index rows() const { return re.extent(-2); }
  Index columns() const { return re.extent(-1); }

  Entries conjugate() const { return {re, im ? -im : Term()}; }
  Entries transposed() const;
  Entries adjoint() const { return conjugate().transposed(); }
  /// With both axes reversed.
  Entries rotated() const;
  Entries narrow(int64_t axis, Index start, Index length) const;
  /// The row or the column at the scalar `position`.
  Entries take(int64_t axis, Term position) const;
  /// With zeros where `mask` does not hold.
  Entries keep(Term mask) const;
  Entries sum(int64_t axis) const;
  /// The sum of the magnitudes of the parts.
  Term size() const { return im ? abs(re) + abs(im) : abs(re); }
  /// The Euclidean one. No square overflows or vanishes.
  Term norm(int64_t axis) const;

  Term re, im;
};

using EntriesList = SmallVector<Entries>;

Entries operator+(Entries a, Entries b);
Entries operator-(Entries a, Entries b);
Entries operator*(Entries a, Entries b);
Entries operator/(Entries a, Entries b);
Entries where(Term condition, Entries a, Entries b);
Entries matmul(Entries a, Entries b);

/// The positions in a matrix: `i` is a column, and `j` a row.
struct Grid {
  Grid(Formula &f, const Entries &a)
      : i(f.range(a.rows()).unsqueeze(1)),
        j(f.range(a.columns()).unsqueeze(0)) {}

  /// As a row, the entries that lie `offset` below the diagonal.
  Entries getDiagonal(const Entries &a, int offset = 0) const {
    return a.keep(equal(i, j + offset)).sum(-2);
  }

  Term i, j;
};

/// Zeros for each matrix of `a`. They are complex if it is.
Entries zerosLike(Formula &f, const Entries &a, Index rows, Index columns);
Entries identityLike(Formula &f, const Entries &a, Index rows, Index columns);
/// The first of `positions` at which `scores` is largest along `axis`, and
/// `otherwise` if one is NaN.
Term findLargest(Term scores, Term positions, int64_t axis, Term otherwise);
/// The distance from 1 to the next float of the type of `x`.
double getEpsilon(Term x);

/// `Formula::scan`, which stacks the last `numSaved` carries. A step's results
/// are broadcast to the carries, and are complex only if those are.
EntriesList scanEntries(Formula &f, ArrayRef<Entries> inits,
                        ArrayRef<Entries> xs, size_t numSaved,
                        function_ref<EntriesList(ArrayRef<Entries> carries,
                                                 ArrayRef<Entries> slices)>
                            step);
/// Likewise, an `rlx.while` that goes on while any element of `goesOn` holds.
EntriesList repeatWhile(Formula &f, ArrayRef<Entries> inits,
                        function_ref<Term(ArrayRef<Entries>)> goesOn,
                        function_ref<EntriesList(ArrayRef<Entries>)> step);

} // namespace mlir::rlx

#endif // RLX_CONVERSION_UTILS_ENTRIES_H
