#pragma once

#include <cstddef>

#include "common/time.h"

namespace autoscaler::scaling::hra {

// Spares etcd, which keeps every version of an object whole. Under sustained load it allows one HRA
// 20 writes and 256 KB a second; one that has rested may first write a few times, and 8 MB, at
// once.
class Pacer {
 public:
  // How long the next write must wait.
  Duration wait(MonoTime now) const;

  void record(std::size_t bytes, MonoTime now);

 private:
  // When each allowance will be whole again.
  MonoTime writes_repaid_;
  MonoTime bytes_repaid_;
};

}  // namespace autoscaler::scaling::hra
