#pragma once

#include <collect/error.h>

namespace collect::os {

/// A write gave EPIPE: the process that read the output has gone. This ends a run or a listing,
/// but is not a failure.
class OutputClosed : public Error {
 public:
  OutputClosed() : Error("the output was closed") {}
};

}  // namespace collect::os
