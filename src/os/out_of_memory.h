#pragma once

#include <collect/error.h>

#include <exception>
#include <string>

namespace collect::os {

/// What to do about an allocation or mapping that failed. It names `ulimit -v` or `ulimit -d`, with
/// the present value, only if that limit is set.
std::string more_memory_advice();

/// Any exception as an Error that a person can act on. std::bad_alloc becomes "out of memory".
Error to_error(const std::exception& exception);

}  // namespace collect::os
