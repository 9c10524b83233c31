// The functions that `rlx_exec.routine` names. This file is compiled to LLVM
// bitcode, once for each width of vectors. A program gets what it calls, and
// that is then compiled for its processor. lib/Conversion/RLXToLinalg has the
// operands of each.

#include "Fourier.h"
#include "Lanes.h"
#include "Spectra.h"
#include "Triangular.h"

using namespace routines;

/// About the cycles of a factorization of a matrix of `operand`.
template <typename T>
static int64_t estimate(const RlxRoutineOperand &operand) {
  auto [data, batch, m, n] = operand;
  return m * n * (std::min(m, n) / kLanes<T> + 4);
}

template <typename T>
static void cholesky(const Call &call) {
  if (solveInLanes<T>(call, 1, [&](int64_t first) {
        Lanes<T> a(call, 0, first);
        a.read(0);
        factorCholesky(a);
        a.write(1);
      }))
    return;
  const RlxRoutineOperand &input = call.operands[0];
  call.solveAll(input.batch, estimate<T>(input), [&](Workspace &) {
    return [&](Team team, int64_t index) {
      Matrix<T> l = call.get<T>(1, index);
      copy(l, call.get<T>(0, index).transposed());
      if (!factorCholesky(team, l))
        fill(l, kNaN<T>);
      for (int64_t i = 0; i < l.rows; ++i)
        fill<T>(&l(i, i + 1), 0, l.rows - i - 1);
    };
  });
}

template <typename T>
static void triangularSolve(const Call &call) {
  if (solveInLanes<T>(call, 2, [&](int64_t first) {
        Lanes<T> a(call, 0, first), b(call, 1, first);
        a.read(0);
        b.read(1);
        solveTriangular(a, b, call.options[0], call.options[1]);
        b.write(2);
      }))
    return;
  auto [data, batch, n, columns] = call.operands[1];
  call.solveAll(batch, n * n * (columns / kLanes<T> + 1), [&](Workspace &) {
    return [&](Team team, int64_t index) {
      auto [isUpper, isUnit] = call.options;
      Matrix<T> a = call.get<T>(0, index), x = call.get<T>(2, index);
      copy(x, call.get<T>(1, index));
      // From its other corner, an upper triangle is a lower one.
      if (isUpper) {
        a = a.upsideDown().transposed().upsideDown().transposed();
        x = x.upsideDown();
      }
      solveLowerByColumns(team, a, x, isUnit);
    };
  });
}

template <typename T>
static void lu(const Call &call) {
  if (solveInLanes<T>(call, 1, [&](int64_t first) {
        Lanes<T> a(call, 0, first);
        a.read(0);
        factorLU(a, 2);
        a.write(1);
      }))
    return;
  const RlxRoutineOperand &input = call.operands[0];
  call.solveAll(input.batch, estimate<T>(input), [&](Workspace &workspace) {
    return [&, solver = Elimination<T>(workspace, input.rows)](
               Team team, int64_t index) mutable {
      Matrix<T> factors = call.get<T>(1, index);
      copy(factors, call.get<T>(0, index));
      solver.factor(team, factors, call.get<int32_t>(2, index).data);
    };
  });
}

template <typename T>
static void qr(const Call &call) {
  if (solveInLanes<T>(call, 1, [&](int64_t first) {
        Lanes<T> a(call, 0, first), taus(call, 2, first);
        a.read(0);
        factorQR(a, taus);
        a.write(1);
        taus.write(2);
      }))
    return;
  const RlxRoutineOperand &input = call.operands[0];
  call.solveAll(input.batch, estimate<T>(input), [&](Workspace &workspace) {
    return [&, own = workspace.takeMatrix<T>(input.columns, input.rows),
            reflections = Reflections<T>(workspace, input.rows)](
               Team team, int64_t index) mutable {
      copy(own, call.get<T>(0, index).transposed());
      reflections.factor(team, own, call.get<T>(2, index).data);
      copy(call.get<T>(1, index), own.transposed());
    };
  });
}

template <typename T>
static void householderProduct(const Call &call) {
  if (solveInLanes<T>(call, 1, [&](int64_t first) {
        Lanes<T> a(call, 0, first), taus(call, 1, first);
        a.read(0);
        taus.read(1);
        multiplyReflections(a, taus);
        a.write(2);
      }))
    return;
  const RlxRoutineOperand &input = call.operands[0];
  call.solveAll(input.batch, estimate<T>(input), [&](Workspace &workspace) {
    return
        [&,
         list = workspace.takeMatrix<T>(call.operands[1].columns, input.rows),
         q = workspace.takeMatrix<T>(input.columns, input.rows),
         reflections = Reflections<T>(workspace, input.rows)](
            Team team, int64_t index) mutable {
          copy(list, call.get<T>(0, index).transposed());
          setIdentity(q);
          reflections.apply(team, q, list, call.get<T>(1, index).data,
                            /*isIdentity=*/true);
          copy(call.get<T>(2, index), q.transposed());
        };
  });
}

/// A value takes about two sweeps, of rotations that each wait for the last.
template <typename T>
static int64_t estimateSpectrum(const RlxRoutineOperand &operand) {
  int64_t n = std::min(operand.rows, operand.columns);
  return estimate<T>(operand) + 64 * n * n;
}

template <typename T>
static void eigh(const Call &call) {
  const RlxRoutineOperand &input = call.operands[0];
  if (input.rows == 0)
    return;
  call.solveAll(
      input.batch, estimateSpectrum<T>(input), [&](Workspace &workspace) {
        return [&, solver = Eigensolver<T>(workspace, input.rows)](
                   Team team, int64_t index) mutable {
          bool wantsVectors = call.options[0];
          solver.solve(team, call.get<T>(0, index), call.get<T>(1, index).data,
                       wantsVectors ? call.get<T>(2, index) : Matrix<T>());
        };
      });
}

template <typename T>
static void svd(const Call &call) {
  const RlxRoutineOperand &input = call.operands[0];
  bool wantsVectors = call.options[0], isTall = input.rows >= input.columns;
  int64_t m = std::max(input.rows, input.columns),
          n = std::min(input.rows, input.columns),
          count = isTall ? call.operands[1].columns : call.operands[3].rows;
  call.solveAll(input.batch, estimateSpectrum<T>(input),
                [&](Workspace &workspace) {
                  return [&, solver = SingularSolver<T>(
                                 workspace, m, n, wantsVectors ? count : 0)](
                             Team team, int64_t index) mutable {
                    Matrix<T> a = call.get<T>(0, index), u, v;
                    if (wantsVectors) {
                      u = call.get<T>(1, index);
                      v = call.get<T>(3, index).transposed();
                    }
                    if (!isTall) {
                      a = a.transposed();
                      std::swap(u, v);
                    }
                    if (n == 0)
                      return setIdentity(u);
                    solver.solve(team, a, u, call.get<T>(2, index).data, v);
                  };
                });
}

/// Calls `body` with a transform of length `n`, and with a function that gives
/// some signals of an operand as columns. They run along its middle axis.
template <typename T>
static void forEachSignals(const Call &call, int64_t n, int64_t spacing,
                           auto body) {
  constexpr int64_t cyclesPerElement = 16;
  auto [data, outer, length, inner] = call.operands[1];
  int64_t total = inner == 1 ? outer : inner,
          groups = divideUp(total, kLanes<T>);
  const auto *roots = static_cast<const Complex<T> *>(call.operands[0].data);
  call.solveAll(inner == 1 ? groups : outer * groups, cyclesPerElement * n,
                [&](Workspace &workspace) {
                  return [&, transform =
                                 Transform<T>(workspace, n, roots, spacing)](
                             Team, int64_t index) mutable {
                    int64_t first = index % groups * kLanes<T>,
                            count = std::min(kLanes<T>, total - first);
                    transform.clearUnless(count == kLanes<T>);
                    body(transform, count, [&](int64_t operand) {
                      Matrix<T> all = call.get<T>(operand, index / groups);
                      if (all.columns == 1)
                        all = {all.data, all.rows, total, 1, all.rows};
                      return all.block(0, first, all.rows, count);
                    });
                  };
                });
}

/// Swapping the parts before and after gives the inverse, but for its scale.
template <typename T>
static void fft(const Call &call) {
  int64_t n = call.operands[1].rows;
  bool isInverse = call.options[0];
  forEachSignals<T>(
      call, n, 1, [&](Transform<T> &transform, int64_t count, auto get) {
        for (bool part : {false, true})
          copy(transform.getPart(part != isInverse, n, count), get(1 + part));
        transform.run();
        if (isInverse)
          transform.scale(1 / static_cast<T>(n), 1 / static_cast<T>(n));
        for (bool part : {false, true})
          copy(get(3 + part), transform.getPart(part != isInverse, n, count));
      });
}

/// Bluestein's method: between two products by a chirp is a convolution, which
/// is two longer transforms. After the signals come the chirp, and the two
/// parts of the transform of its conjugate.
template <typename T>
static void chirp(const Call &call) {
  int64_t n = call.operands[1].rows, m = call.operands[0].rows;
  bool isInverse = call.options[0];
  const auto *factors = static_cast<const Complex<T> *>(call.operands[3].data);
  const T *re = call.get<T>(4, 0).data, *im = call.get<T>(5, 0).data;
  T scale = 1 / static_cast<T>(isInverse ? m * n : m);
  forEachSignals<T>(
      call, m, 1, [&](Transform<T> &transform, int64_t count, auto get) {
        for (bool part : {false, true})
          copy(transform.getPart(part != isInverse, n, count), get(1 + part));
        transform.weigh(n, false, [&](int64_t k) { return factors[k]; });
        transform.clearFrom(n);
        transform.run();
        transform.weigh(m, true, [&](int64_t k) {
          return Complex<T>{re[k], im[k]}.scaled(scale);
        });
        transform.run();
        transform.weigh(n, true,
                        [&](int64_t k) { return factors[k].conjugate(); });
        for (bool part : {false, true})
          copy(get(6 + part), transform.getPart(part != isInverse, n, count));
      });
}

/// Takes an element of each of two tensors in turn, as complex numbers are
/// stored.
template <typename T>
static void interleave(const Call &call) {
  constexpr int64_t chunk = 8192;
  int64_t count = call.operands[0].columns;
  const T *even = call.get<T>(0, 0).data, *odd = call.get<T>(1, 0).data;
  T *pairs = call.get<T>(2, 0).data;
  Team(call.context).forEach(divideUp(count, chunk), count, [&](int64_t item) {
    int64_t i = item * chunk, end = std::min(i + chunk, count);
    for (; i + kLanes<T> <= end; i += kLanes<T>)
      [&]<int64_t... Lane>(std::integer_sequence<int64_t, Lane...>) {
        store(pairs + 2 * i,
              __builtin_shufflevector(load(even + i), load(odd + i),
                                      (Lane / 2 + Lane % 2 * kLanes<T>)...));
      }(std::make_integer_sequence<int64_t, 2 * kLanes<T>>());
    for (; i < end; ++i)
      store(pairs + 2 * i, Complex<T>{even[i], odd[i]});
  });
}

template <typename T>
static void rfft(const Call &call) {
  int64_t n = call.operands[1].rows / 2;
  forEachSignals<T>(
      call, n, 2, [&](Transform<T> &transform, int64_t count, auto get) {
        copy(transform.getInterleaved(count), get(1));
        transform.run();
        transform.separate();
        for (bool part : {false, true})
          copy(get(2 + part), transform.getPart(part, n + 1, count));
      });
}

template <typename T>
static void irfft(const Call &call) {
  int64_t n = call.operands[3].rows / 2;
  forEachSignals<T>(
      call, n, 2, [&](Transform<T> &transform, int64_t count, auto get) {
        for (bool part : {false, true})
          copy(transform.getPart(part, n + 1, count), get(1 + part));
        transform.combine();
        transform.run();
        T factor = 1 / static_cast<T>(2 * n);
        transform.scale(factor, -factor);
        copy(get(3), transform.getInterleaved(count));
      });
}

// NOLINTBEGIN(bugprone-macro-parentheses): `function` names a template.
#define RLX_DEFINE_ROUTINE(name, function)                                     \
  extern "C" void rlx_routine_##name##_f32(const RlxRoutineCall *call) {       \
    function<float>({*call});                                                  \
  }                                                                            \
  extern "C" void rlx_routine_##name##_f64(const RlxRoutineCall *call) {       \
    function<double>({*call});                                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-identifier-naming): these are named for the ops.
RLX_DEFINE_ROUTINE(chirp, chirp)
RLX_DEFINE_ROUTINE(cholesky, cholesky)
RLX_DEFINE_ROUTINE(concat, interleave)
RLX_DEFINE_ROUTINE(eigh, eigh)
RLX_DEFINE_ROUTINE(fft, fft)
RLX_DEFINE_ROUTINE(householder_product, householderProduct)
RLX_DEFINE_ROUTINE(irfft, irfft)
RLX_DEFINE_ROUTINE(lu, lu)
RLX_DEFINE_ROUTINE(qr, qr)
RLX_DEFINE_ROUTINE(rfft, rfft)
RLX_DEFINE_ROUTINE(svd, svd)
RLX_DEFINE_ROUTINE(triangular_solve, triangularSolve)
// NOLINTEND(readability-identifier-naming)
