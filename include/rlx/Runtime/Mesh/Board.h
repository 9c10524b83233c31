#ifndef RLX_RUNTIME_MESH_BOARD_H
#define RLX_RUNTIME_MESH_BOARD_H

#include "rlx/Runtime/Mesh/Activation.h"

namespace rlxrt {

/// A datapath, behind a driver or a function of the host.
struct Board {
  /// Loads a library of rlx-c/Board.h, and opens its board.
  static Board load(const std::string &path);

  /// Throws unless the board has the datapath that it is described with.
  void checkIdentity() const;

  BoardDescriptor descriptor;
  /// What the board itself says.
  std::string stageId;
  RlxBoardExecute execute = nullptr;
  /// Its first argument. Dropping this closes the board.
  std::shared_ptr<void> state;
};

class BoardRunner final : public StageRunner {
public:
  /// Without `ports` an activation is just one tensor. Without a `shape` the
  /// output has the input's, if that fits, and else one axis.
  explicit BoardRunner(Board board, std::optional<Ports> ports = {},
                       std::optional<std::vector<int64_t>> shape = {})
      : board(std::move(board)), ports(std::move(ports)),
        shape(std::move(shape)) {}

  Activation run(const Activation &input, const Allocate &allocate) override;

private:
  SharedTensor execute(const TensorView &input);

  Board board;
  std::optional<Ports> ports;
  std::optional<std::vector<int64_t>> shape;
  bool hasRun = false;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_MESH_BOARD_H
