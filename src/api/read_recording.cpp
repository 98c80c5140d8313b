#include <collect/records.h>

#include "api/typed_records.h"
#include "perfdata/recording.h"

namespace collect {

ReadResult read_recording(const std::string& path, const RecordHandlers& handlers) {
  perfdata::Recording recording(path, true);
  api::TypedRecords records(handlers);
  recording.replay(records);
  ReadResult result{{}, records.walker().lost(), recording.finished(), recording.warnings()};
  for (const auto& event : recording.metadata().events) result.event_names.push_back(event.name);
  return result;
}

}  // namespace collect
