#pragma once

#include <functional>

#include "stream/consumer.h"

namespace collect::stream {

/// Runs `produce` on a thread of its own, and makes the calls that it gives its consumer on
/// `consumer`, on this thread. So a file is read and sorted while earlier records are being used.
///
/// `begin` and `pause` return only once `consumer` has had them, so `produce` may change the
/// metadata between a `pause` and the next `begin`. What either side throws is thrown here.
void read_ahead(const std::function<void(Consumer&)>& produce, Consumer& consumer);

}  // namespace collect::stream
