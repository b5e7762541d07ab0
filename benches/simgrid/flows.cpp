// Runs flows in SimGrid, all from time 0, and prints when the last one ends.
// Standard input: the number of hosts and their link speed, then a "source target bytes" line for each flow.
#include <simgrid/s4u.hpp>

#include <iostream>
#include <string>
#include <vector>

namespace s4u = simgrid::s4u;

int main(int argc, char* argv[])
{
  s4u::Engine engine(&argc, argv);
  int count    = 0;
  double speed = 0;
  std::cin >> count >> speed;

  auto* zone = s4u::create_star_zone("cluster");
  std::vector<s4u::Host*> hosts;
  for (int id = 0; id < count; id++) {
    const std::string name = std::to_string(id);
    hosts.push_back(zone->create_host("host" + name, 1e9)->seal());
    const auto* link = zone->create_split_duplex_link("link" + name, speed)->set_latency(0)->seal();
    zone->add_route(hosts.back()->get_netpoint(), nullptr, nullptr, nullptr,
                    {s4u::LinkInRoute(link, s4u::LinkInRoute::Direction::UP)}, true);
  }
  zone->seal();

  s4u::Actor::create("operator", hosts[0], [&hosts] {
    std::vector<s4u::CommPtr> flows;
    size_t source  = 0;
    size_t target  = 0;
    uint64_t bytes = 0;
    while (std::cin >> source >> target >> bytes)
      flows.push_back(s4u::Comm::sendto_async(hosts[source], hosts[target], bytes));
    for (const auto& flow : flows)
      flow->wait();
  });
  engine.run();
  std::cout << std::fixed << s4u::Engine::get_clock() << '\n';
}
