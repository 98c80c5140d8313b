#pragma once

#include <collect/options.h>

#include "format/metadata.h"

namespace collect::record {

/// What a file says about the machine and the run, apart from its events.
format::Metadata describe_host(const Options& options);

}  // namespace collect::record
