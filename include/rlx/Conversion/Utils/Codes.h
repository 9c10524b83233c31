#ifndef RLX_CONVERSION_UTILS_CODES_H
#define RLX_CONVERSION_UTILS_CODES_H

// Floats of eight bits or fewer, and integers of fewer, are held as codes in
// bytes. A program computes with them in 32 bits.

#include "rlx/Dialect/RLX/Utils/Formula.h"

namespace mlir::rlx {

/// `f32`, or an integer of 32 bits with the sign of `type`.
Type getDecodedType(Builder &b, Type type);
/// The values of `codes` of `type`.
Term decode(Formula &b, Term codes, Type type);
/// The codes of `values`, which are cast to `type`.
Term encode(Formula &b, Term values, Type type);

// These give unsigned integers, and have the lowest piece of each number first.

/// Cuts each element, of `have` bits, into pieces along a new last axis.
Term splitBits(Formula &b, Term x, int64_t have, int64_t want);
/// Joins the pieces along the last axis.
Term joinBits(Formula &b, Term x, int64_t have, int64_t want);

} // namespace mlir::rlx

#endif // RLX_CONVERSION_UTILS_CODES_H
