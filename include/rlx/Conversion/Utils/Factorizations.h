#ifndef RLX_CONVERSION_UTILS_FACTORIZATIONS_H
#define RLX_CONVERSION_UTILS_FACTORIZATIONS_H

// The factorizations that are no op of rlx, as loops of those that are. So
// every target has them. They follow LAPACK's conventions.

#include "rlx/Conversion/Utils/Entries.h"

namespace mlir::rlx {

/// The factors and the pivots, as of `rlx.lu`.
std::pair<Entries, Term> factorLU(Formula &f, Entries a);
/// With partial pivoting. The diagonals are vectors with an element for each
/// row of `b`. The second result tells which systems are singular.
std::pair<Entries, Term> solveTridiagonal(Formula &f, Entries lower,
                                          Entries diagonal, Entries upper,
                                          Entries b);

/// The matrix `I - tau * v * adjoint(v)`.
struct Reflection {
  /// The one whose adjoint leaves nothing of the column `x` after `position`.
  /// The second result is what it leaves there.
  static std::pair<Reflection, Term> make(Formula &f, Entries x, Term position);

  Reflection adjoint() const { return {v, tau.conjugate()}; }
  /// Its product with `a`, and that of `a` with it.
  Entries times(Entries a) const {
    return a - v * (tau * (v.conjugate() * a).sum(-2));
  }
  Entries after(Entries a) const {
    return a - (a * v.transposed()).sum(-1) * tau * v.adjoint();
  }

  Entries v, tau;
};

/// A product of reflections, which are stacked along a first axis.
struct Reflections {
  /// From the results of `rlx.qr`.
  static Reflections unpack(Formula &f, Entries a, Entries taus);
  /// `a` with the vectors below the diagonal `offset`, and then the factors.
  EntriesList pack(Formula &f, Entries a, int offset) const;
  /// Its product with `a`, or that of its adjoint.
  Entries times(Formula &f, Entries a, bool isAdjoint = false) const;

  Entries vectors, taus;
};

/// What a unitary matrix `q` has made of another.
struct Reduction {
  Entries form;
  Reflections q;
};

/// With `order`, each step takes the column with the most that is left, but
/// first those for which that vector is not 0. It becomes their positions.
Reduction factorQR(Formula &f, Entries a, Term *order = nullptr);
Reduction reduceToHessenberg(Formula &f, Entries a);
/// Reads the lower triangle of a Hermitian matrix. The form is real.
Reduction reduceToTridiagonal(Formula &f, Entries a);
/// The results of `rlx.eigh` and `rlx.svd`, for complex matrices.
EntriesList factorHermitian(Formula &f, Entries a);
EntriesList factorSingular(Formula &f, Entries a, bool isFull);

/// A matrix is `scale * z * t * adjoint(z)`. A real `t` has a block of two rows
/// for each pair of conjugate eigenvalues.
struct Schur {
  Entries t, z;
  /// Those of `t`, as a complex row.
  Entries values;
  Term scale;
  /// It does if the matrix is not finite.
  Term hasFailed;
};
Schur factorSchur(Formula &f, Entries a);

struct Eigensystem {
  /// A row, and the vectors as columns of length 1. All are complex.
  Entries values, left, right;
  Term hasFailed;
};
Eigensystem findEigensystem(Formula &f, Entries a);

} // namespace mlir::rlx

#endif // RLX_CONVERSION_UTILS_FACTORIZATIONS_H
