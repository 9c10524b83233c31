#ifndef RLX_LIB_CODEGEN_CPU_GENERATORS_H
#define RLX_LIB_CODEGEN_CPU_GENERATORS_H

// Each generator emits the body of one kind of kernel.

#include "KernelBuilder.h"

#include "rlx/Codegen/Common/Contraction.h"

namespace mlir::rlx {

/// Any sequence of `linalg.generic` ops that share their rows.
void generateLoops(KernelBuilder &b, ArrayRef<linalg::GenericOp> ops);
void generateMatmul(KernelBuilder &b, Contraction contraction);
void generateAttention(KernelBuilder &b, exec::AttentionOp op);
void generateTileTransform(KernelBuilder &b, exec::TileTransformOp op);
void generatePack(KernelBuilder &b, linalg::PackOp op);
void generateExternalCall(KernelBuilder &b, exec::ExternalOp op);
void generatePrefix(KernelBuilder &b, exec::PrefixOp op);
void generateScatter(KernelBuilder &b, exec::ScatterOp op);
void generateScatterAdd(KernelBuilder &b, exec::ScatterAddOp op);
void generateSort(KernelBuilder &b, exec::SortOp op);

/// Copies `depth` rows of `columns` elements of a matrix to `panel`, which is
/// dense and `width` wide, and fills the rest of each row with zeros. `matrix`
/// has the strides of the depth and of the columns.
void packPanel(KernelBuilder &b, const View &matrix, Index depth, Index columns,
               const View &panel, int64_t width);

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_CPU_GENERATORS_H
