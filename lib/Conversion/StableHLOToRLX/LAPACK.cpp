// LAPACK and the vendors' solvers, as JAX calls them. Most routines end their
// results with a status.

#include "Types.h"

#include "rlx/Conversion/Utils/Factorizations.h"
#include "rlx/Conversion/Utils/LinearAlgebra.h"

using namespace mlir;
using namespace mlir::rlx;
namespace hlo = mlir::rlx::stablehlo;

namespace {
struct Call {
  /// What LAPACK would be passed for an option, or 0.
  int64_t get(StringRef option) const {
    auto value = options ? options.getAs<IntegerAttr>(option) : nullptr;
    return value ? static_cast<int64_t>(
                       value.getValue().getLimitedValue(INT32_MAX))
                 : 0;
  }
  /// The vendors' solvers have flags where LAPACK has letters.
  bool isOff(StringRef flag) const {
    return options && options.contains(flag) && get(flag) == 0;
  }
  bool isUpper() const { return get("uplo") == 'U' || isOff("lower"); }
  /// The first operand, with the triangle that is read as its lower one.
  Entries getLower() const { return isUpper() ? x[0].adjoint() : x[0]; }
  bool isComplex() const { return static_cast<bool>(x[0].im); }
  EntriesList from(Operation *op) const {
    return llvm::to_vector_of<Entries>(b.terms(op->getResults()));
  }
  /// The status of a routine that cannot fail.
  Term succeed() const {
    return zerosLike(b, x[0].re, 1, 1).re.at(-1, 0).at(-1, 0);
  }

  Expander &b;
  DictionaryAttr options;
  EntriesList x;
};

struct Routine {
  EntriesList (*rule)(const Call &);
  /// For each operand, `m` for a batch of matrices and `v` for one of vectors.
  StringRef operands;
  bool isSquare = false;
};
} // namespace

/// 1 for each matrix that has a NaN among its `values`.
static Term hasFailed(Entries values) {
  return isNaN(values.re).reduce(ReduceKind::Max, -1);
}

static Entries asVector(Entries row) {
  return row.map([](Term x) { return x.at(-2, 0); });
}

static EntriesList potrf(const Call &c) {
  Entries a = c.getLower(),
          l = factorCholesky(c.b, /*isLower=*/true, {a.re, a.im});
  auto [i, j] = Grid(c.b, a);
  a = where(i < j, a, l);
  return {c.isUpper() ? a.adjoint() : a,
          isNaN(l.re).reduce(ReduceKind::Max, {-2, -1})};
}

static EntriesList trsm(const Call &c) {
  TriangularSystem system{c.get("side") == 'L', !c.isUpper(),
                          c.get("trans_x") != 'N', c.get("diag") == 'U'};
  Entries a = c.get("trans_x") == 'C' ? c.x[0].conjugate() : c.x[0],
          y = solveTriangular(c.b, system, {a.re, a.im},
                              {c.x[1].re, c.x[1].im});
  // Some releases pass a factor, which is always 1.
  return {c.x.size() == 3 ? y * c.x[2] : y};
}

static EntriesList getrf(const Call &c) {
  EntriesList lu(2);
  if (c.isComplex())
    std::tie(lu[0], lu[1]) = factorLU(c.b, c.x[0]);
  else
    lu = c.from(LUOp::create(c.b, c.x[0].re));
  return {lu[0], lu[1].re + 1, findZeroPivot(c.b, lu[0].size())};
}

static EntriesList gtsv(const Call &c) {
  auto [y, isSingular] = solveTridiagonal(c.b, c.x[0], c.x[1], c.x[2], c.x[3]);
  return {c.x[0], c.x[1], c.x[2], y, isSingular};
}

static EntriesList geqrf(const Call &c) {
  if (!c.isComplex())
    return c.from(QROp::create(c.b, c.x[0].re));
  auto [r, q] = factorQR(c.b, c.x[0]);
  return q.pack(c.b, r, 0);
}

static EntriesList geqp3(const Call &c) {
  Term order = c.x[1].re;
  auto [r, q] = factorQR(c.b, c.x[0], &order);
  EntriesList packed = q.pack(c.b, r, 0);
  return {packed[0], order + 1, packed[1]};
}

static EntriesList orgqr(const Call &c) {
  Entries a = c.x[0];
  if (!c.isComplex())
    return c.from(HouseholderProductOp::create(c.b, a.re, c.x[1].re));
  return {Reflections::unpack(c.b, a, c.x[1])
              .times(c.b, identityLike(c.b, a, a.rows(), a.columns()))};
}

static EntriesList ormqr(const Call &c) {
  Reflections q = Reflections::unpack(c.b, c.x[0], c.x[1]);
  bool isAdjoint = c.get("transpose") != 0;
  return {c.get("left") != 0
              ? q.times(c.b, c.x[2], isAdjoint)
              : q.times(c.b, c.x[2].adjoint(), !isAdjoint).adjoint()};
}

static EntriesList gehrd(const Call &c) {
  auto [h, q] = reduceToHessenberg(c.b, c.x[0]);
  EntriesList results = q.pack(c.b, h, 1);
  results.push_back(c.succeed());
  return results;
}

/// From its other corner, an upper triangle is a lower one.
static EntriesList sytrd(const Call &c) {
  auto orient = [&](Entries vector) {
    return vector.map([&](Term x) { return c.isUpper() ? x.reverse(-1) : x; });
  };
  Entries a = c.isUpper() ? c.x[0].rotated() : c.x[0];
  Grid grid(c.b, a);
  auto [t, q] = reduceToTridiagonal(c.b, a);
  EntriesList packed = q.pack(c.b, where(grid.i < grid.j, a, t), 1);
  return {
      c.isUpper() ? packed[0].rotated() : packed[0],
      orient(asVector(grid.getDiagonal(t))),
      orient(
          asVector(grid.getDiagonal(t, 1)).narrow(-1, 0, packed[1].columns())),
      orient(packed[1]), c.succeed()};
}

static EntriesList syevd(const Call &c) {
  Entries a = c.getLower();
  EntriesList y = c.isComplex() ? factorHermitian(c.b, a)
                                : c.from(EighOp::create(c.b, a.re));
  return {y[1], y[0], hasFailed(y[0])};
}

static EntriesList gesdd(const Call &c) {
  bool isFull = c.get("mode") != 'S' && !c.isOff("full_matrices");
  EntriesList y = c.isComplex() ? factorSingular(c.b, c.x[0], isFull)
                                : c.from(SVDOp::create(c.b, c.x[0].re, isFull));
  if (c.get("transposed") != 0)
    std::swap(y[0], y[2]);
  return {c.x[0], y[1], y[0], y[2], hasFailed(y[1])};
}

static EntriesList gesvdj(const Call &c) {
  EntriesList results = gesdd(c);
  results[3] = results[3].adjoint();
  return results;
}

/// A real routine gives the parts of its eigenvalues apart.
static EntriesList getValues(const Call &c, Entries row) {
  Entries values = asVector(row);
  return c.isComplex() ? EntriesList{values}
                       : EntriesList{values.re, values.im};
}

static EntriesList gees(const Call &c) {
  Schur y = factorSchur(c.b, c.x[0]);
  EntriesList results{y.t * y.scale, y.z};
  results.append(getValues(c, y.values * y.scale));
  results.append({c.succeed(), y.hasFailed});
  return results;
}

static EntriesList geev(const Call &c) {
  Eigensystem y = findEigensystem(c.b, c.x[0]);
  EntriesList results = getValues(c, y.values);
  results.append({y.left, y.right, y.hasFailed});
  return results;
}

static std::optional<Routine> findRoutine(StringRef name) {
  return llvm::StringSwitch<std::optional<Routine>>(name)
      .Case("gees", Routine{gees, "m", true})
      .Case("geev", Routine{geev, "m", true})
      .Case("gehrd", Routine{gehrd, "m", true})
      .Case("geqp3", Routine{geqp3, "mv"})
      .Case("geqrf", Routine{geqrf, "m"})
      .Cases({"gesdd", "gesvd"}, Routine{gesdd, "m"})
      .Case("gesvdj", Routine{gesvdj, "m"})
      .Case("getrf", Routine{getrf, "m"})
      .Case("gtsv", Routine{gtsv, "vvvm"})
      .Cases({"orgqr", "ungqr"}, Routine{orgqr, "mv"})
      .Cases({"ormqr", "unmqr"}, Routine{ormqr, "mvm"})
      .Case("potrf", Routine{potrf, "m", true})
      .Cases({"syevd", "heevd"}, Routine{syevd, "m", true})
      .Cases({"sytrd", "hetrd"}, Routine{sytrd, "m", true})
      .Case("trsm", Routine{trsm, "mm", true})
      .Default(std::nullopt);
}

static bool hasOperands(const Routine &routine, ValueRange inputs) {
  if (inputs.size() < routine.operands.size() ||
      !llvm::all_of(inputs.getTypes(), [](Type type) {
        return isSupportedTensorType(getStorageType(type));
      }))
    return false;
  RankedTensorType matrix = getTensorType(inputs[routine.operands.find('m')]);
  Type element = matrix.getElementType();
  if (auto complex = dyn_cast<ComplexType>(element))
    element = complex.getElementType();
  if (matrix.getRank() < 2 || !(element.isF32() || element.isF64()) ||
      (routine.isSquare &&
       failed(verifyCompatibleDims(matrix.getShape().take_back(2)))))
    return false;
  return llvm::all_of(llvm::enumerate(inputs), [&](auto input) {
    RankedTensorType type = getTensorType(input.value());
    bool isOrder = routine.rule == geqp3 && input.index() == 1;
    return (isOrder ? type.getElementType().isInteger(32)
                    : type.getElementType() == matrix.getElementType()) &&
           (input.index() >= routine.operands.size() ||
            type.getRank() ==
                matrix.getRank() - (routine.operands[input.index()] == 'v'));
  });
}

static LogicalResult importPivots(hlo::CustomCallOp op, Expander &b) {
  auto isList = [](Value x) {
    return isSupportedTensorType(x.getType()) && getRank(x) > 0 &&
           getElementTypeOrSelf(x).isSignlessInteger(32);
  };
  if (op.getNumOperands() != 1 || op.getNumResults() != 1 ||
      !isList(op.getOperand(0)) || !isList(op.getResult(0)) ||
      ShapedType::isDynamic(getTensorType(op.getResult(0)).getShape().back()))
    return b.decline("expected pivots of i32, and an order of a static length");
  return b.finishAs(
      applyPivots(b, b.term(op.getOperand(0)),
                  getTensorType(op.getResult(0)).getShape().back()));
}

std::optional<LogicalResult> rlx::importLAPACK(hlo::CustomCallOp op,
                                               Expander &b) {
  StringRef name = op.getCallTargetName();
  if (name == "tridiagonal_solve_perturbed_ffi")
    return b.decline("jax.lax.linalg.tridiagonal_solve is not supported with "
                     "perturb_singular");
  if (name == "cu_lu_pivots_to_permutation" ||
      name == "hip_lu_pivots_to_permutation")
    return importPivots(op, b);
  if (name.consume_front("cusolver_") || name.consume_front("hipsolver_")) {
    if (!name.consume_back("_ffi") ||
        !llvm::is_contained<StringRef>(
            {"geqrf", "gesvd", "gesvdj", "getrf", "orgqr", "potrf", "syevd"},
            name))
      return b.decline("this function of jax.lax.linalg was lowered for a "
                       "vendor's library; lower it for the host's platform");
  } else if (name.consume_front("lapack_") && name.consume_back("_ffi") &&
             !name.empty()) {
    name = name.drop_front();
  } else {
    return std::nullopt;
  }
  std::optional<Routine> routine = findRoutine(name);
  if (!routine)
    return std::nullopt;

  // JAX puts the extents of dynamic results after the operands.
  ValueRange inputs = op.getInputs().drop_back(
      op->hasAttr("indices_of_shape_operands")
          ? std::min(op.getNumResults(), op.getNumOperands())
          : 0);
  if (!hasOperands(*routine, inputs) ||
      !llvm::all_of(op.getResultTypes(), [](Type type) {
        return isSupportedTensorType(getStorageType(type));
      }))
    return b.decline("these are not the operands of " + name);
  RankedTensorType matrix = getTensorType(inputs[routine->operands.find('m')]);
  Call call{b, dyn_cast_if_present<DictionaryAttr>(getBackendConfig(op)), {}};
  // By that option, cuSOLVER is given the rows of a wide matrix as columns.
  if (std::string other = findOtherLayout(op, matrix.getRank());
      !other.empty() && call.get("transposed") == 0)
    return b.decline("the layout of " + other +
                     " is not LAPACK's, whose matrices are column-major");
  auto isComplex = [](Value x) {
    return isa<ComplexType>(getElementTypeOrSelf(x));
  };
  if (name.starts_with("ges") && isComplex(inputs[0]) &&
      ShapedType::isDynamicShape(matrix.getShape().take_back(2)))
    return b.decline(
        "jax.lax.linalg.svd needs static extents for a complex matrix");

  for (Value input : inputs) {
    Terms parts = b.split(input);
    call.x.emplace_back(parts[0], parts.size() == 2 ? parts[1] : Term());
  }
  // Nothing is left to compute of an empty square matrix.
  bool isEmpty = routine->isSquare && matrix.getShape().back() == 0 &&
                 matrix.hasStaticShape();
  EntriesList results =
      isEmpty ? EntriesList(op.getNumResults()) : routine->rule(call);
  if (results.size() != op.getNumResults())
    return b.decline("these are not the results of " + name);
  Terms parts;
  for (auto [result, declared] : llvm::zip_equal(results, op.getResults())) {
    Type element = getElementTypeOrSelf(getStorageType(declared.getType()));
    // Vectors that were not asked for may be declared with any shape.
    if (isEmpty || declared.use_empty())
      result = b.zeros(
          conformTo(b, Shape(getRank(declared), 0), getTensorType(declared)),
          element);
    parts.push_back(result.re);
    if (isComplex(declared))
      parts.push_back(result.im ? result.im
                                : b.zeros(result.re.shape(), element));
  }
  return llvm::any_of(op.getResults(), isComplex) ? b.finishParts(parts)
                                                  : b.finishAs(parts);
}
