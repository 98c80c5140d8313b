#pragma once

#include "syscalls/call.h"

namespace collect::syscalls {

/// What is known about a call. One that has no row gets six hexadecimal arguments.
Call signature_of(Abi abi, std::string_view name);

}  // namespace collect::syscalls
