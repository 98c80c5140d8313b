#include <collect/collector.h>

namespace collect {

std::string_view version() { return COLLECT_VERSION; }

}  // namespace collect
