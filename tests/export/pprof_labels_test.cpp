#include <gtest/gtest.h>

#include "export/pprof/labels.h"

namespace collect::pprof {
namespace {

TEST(PprofLabels, TheServiceIsTheInnermost) {
  EXPECT_EQ(service_of("/system.slice/cron.service"), "cron");
  EXPECT_EQ(service_of("/user.slice/user@1000.service/app.slice/a.b.service/worker"), "a.b");
  for (const char* path : {"", "/", "/init.scope", "/a.services", "service"}) {
    EXPECT_EQ(service_of(path), "") << path;
  }
}

TEST(PprofLabels, EachRuntimeHasItsOwnPathsForContainers) {
  const std::string id = "0123456789ab" + std::string(52, 'f');
  for (const std::string& path :
       {"/docker/" + id, "/system.slice/docker-" + id + ".scope",
        "/kubepods.slice/kubepods-pod12ab_34.slice/cri-containerd-" + id + ".scope",
        "/docker/" + std::string(64, 'e') + "/machine.slice/libpod-" + id + ".scope/container"}) {
    EXPECT_EQ(container_of(path), "0123456789ab") << path;
  }
  EXPECT_EQ(container_of("/" + id + "0"), "");
  EXPECT_EQ(container_of("/system.slice/cron.service"), "");
}

}  // namespace
}  // namespace collect::pprof
