---
requires_ansible: ">=2.19.0"
plugin_routing:
  modules:
    agent:
      action_plugin: werkmeister.sandbox.engine
    autostart:
      action_plugin: werkmeister.sandbox.engine
    cache:
      action_plugin: werkmeister.sandbox.engine
    cache_info:
      action_plugin: werkmeister.sandbox.engine
    caddy_route:
      action_plugin: werkmeister.sandbox.engine
    default_feature:
      action_plugin: werkmeister.sandbox.engine
    doctor:
      action_plugin: werkmeister.sandbox.engine
    forward:
      action_plugin: werkmeister.sandbox.engine
    forward_info:
      action_plugin: werkmeister.sandbox.engine
    intercept:
      action_plugin: werkmeister.sandbox.engine
    orphans:
      action_plugin: werkmeister.sandbox.engine
    port_slot:
      action_plugin: werkmeister.sandbox.engine
    program:
      action_plugin: werkmeister.sandbox.engine
    registry:
      action_plugin: werkmeister.sandbox.engine
    repos:
      action_plugin: werkmeister.sandbox.engine
    sandbox_info:
      action_plugin: werkmeister.sandbox.engine
    sandbox_plan:
      action_plugin: werkmeister.sandbox.engine
    settings:
      action_plugin: werkmeister.sandbox.engine
    shell:
      action_plugin: werkmeister.sandbox.engine
    snapshot:
      action_plugin: werkmeister.sandbox.engine
    stack:
      action_plugin: werkmeister.sandbox.engine
    workspace:
      action_plugin: werkmeister.sandbox.engine
