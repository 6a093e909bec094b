<policy version="0.2.0">
  <enclaves>
    <enclave path="/simulator">
      <profiles>
        <profile ns="/" node="simulator">
          <topics publish="ALLOW">
            <topic>/tasks</topic>
            <topic>/beacons</topic>
            <topic>/uav_0/channel</topic>
            <topic>/uav_0/energy</topic>
            <topic>/uav_0/odom</topic>
            <topic>/uav_0/battery</topic>
            <topic>/uav_1/channel</topic>
            <topic>/uav_1/energy</topic>
            <topic>/uav_1/odom</topic>
            <topic>/uav_1/battery</topic>
            <topic>/uav_2/channel</topic>
            <topic>/uav_2/energy</topic>
            <topic>/uav_2/odom</topic>
            <topic>/uav_2/battery</topic>
            <topic>/metrics</topic>
            <topic>/outcome</topic>
            <topic>/snapshot</topic>
            <topic>/clock</topic>
            <topic>/diagnostics</topic>
            <topic>/simulator/transition_event</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/uav_0/commit</topic>
            <topic>/uav_1/commit</topic>
            <topic>/uav_2/commit</topic>
            <topic>/uav_0/vehicle</topic>
          </topics>
          <services reply="ALLOW">
            <service>/simulator/change_state</service>
            <service>/simulator/get_state</service>
            <service>/simulator/get_available_states</service>
            <service>/simulator/get_available_transitions</service>
            <service>/simulator/get_transition_graph</service>
            <service>/simulator/describe_parameters</service>
            <service>/simulator/get_parameter_types</service>
            <service>/simulator/get_parameters</service>
            <service>/simulator/list_parameters</service>
            <service>/simulator/set_parameters</service>
            <service>/simulator/set_parameters_atomically</service>
            <service>/simulator/get_type_description</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <enclave path="/ground_server">
      <profiles>
        <profile ns="/" node="ground_server">
          <topics publish="ALLOW">
            <topic>/uav_0/lease</topic>
            <topic>/uav_1/lease</topic>
            <topic>/uav_2/lease</topic>
            <topic>/diagnostics</topic>
            <topic>/ground_server/transition_event</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/uav_0/report</topic>
            <topic>/uav_1/report</topic>
            <topic>/uav_2/report</topic>
          </topics>
          <services reply="ALLOW">
            <service>/ground_server/change_state</service>
            <service>/ground_server/get_state</service>
            <service>/ground_server/get_available_states</service>
            <service>/ground_server/get_available_transitions</service>
            <service>/ground_server/get_transition_graph</service>
            <service>/ground_server/describe_parameters</service>
            <service>/ground_server/get_parameter_types</service>
            <service>/ground_server/get_parameters</service>
            <service>/ground_server/list_parameters</service>
            <service>/ground_server/set_parameters</service>
            <service>/ground_server/set_parameters_atomically</service>
            <service>/ground_server/get_type_description</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <enclave path="/visualizer">
      <profiles>
        <profile ns="/" node="visualizer">
          <topics publish="ALLOW">
            <topic>/markers</topic>
            <topic>/tf</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/snapshot</topic>
            <topic>/diagnostics</topic>
          </topics>
          <services reply="ALLOW">
            <service>/visualizer/describe_parameters</service>
            <service>/visualizer/get_parameter_types</service>
            <service>/visualizer/get_parameters</service>
            <service>/visualizer/list_parameters</service>
            <service>/visualizer/set_parameters</service>
            <service>/visualizer/set_parameters_atomically</service>
            <service>/visualizer/get_type_description</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <enclave path="/rviz">
      <profiles>
        <profile ns="/" node="rviz">
          <topics publish="ALLOW">
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/markers</topic>
            <topic>/visualization_marker_array</topic>
            <topic>/clock</topic>
            <topic>/tf</topic>
            <topic>/tf_static</topic>
            <topic>/parameter_events</topic>
          </topics>
          <services reply="ALLOW">
            <service>/rviz*</service>
            <service>/transform_listener_impl*</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <enclave path="/uav_0">
      <profiles>
        <profile ns="/uav_0" node="uav">
          <topics publish="ALLOW">
            <topic>/uav_0/report</topic>
            <topic>/uav_0/commit</topic>
            <topic>/uav_0/vehicle</topic>
            <topic>/diagnostics</topic>
            <topic>/uav_0/uav/transition_event</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/tasks</topic>
            <topic>/beacons</topic>
            <topic>/uav_0/channel</topic>
            <topic>/uav_0/energy</topic>
            <topic>/uav_0/lease</topic>
          </topics>
          <services reply="ALLOW">
            <service>/uav_0/command</service>
            <service>/uav_0/steer</service>
            <service>/uav_0/clear_peer</service>
            <service>/uav_0/uav/change_state</service>
            <service>/uav_0/uav/get_state</service>
            <service>/uav_0/uav/get_available_states</service>
            <service>/uav_0/uav/get_available_transitions</service>
            <service>/uav_0/uav/get_transition_graph</service>
            <service>/uav_0/uav/describe_parameters</service>
            <service>/uav_0/uav/get_parameter_types</service>
            <service>/uav_0/uav/get_parameters</service>
            <service>/uav_0/uav/list_parameters</service>
            <service>/uav_0/uav/set_parameters</service>
            <service>/uav_0/uav/set_parameters_atomically</service>
            <service>/uav_0/uav/get_type_description</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <enclave path="/uav_1">
      <profiles>
        <profile ns="/uav_1" node="uav">
          <topics publish="ALLOW">
            <topic>/uav_1/report</topic>
            <topic>/uav_1/commit</topic>
            <topic>/diagnostics</topic>
            <topic>/uav_1/uav/transition_event</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/tasks</topic>
            <topic>/beacons</topic>
            <topic>/uav_1/channel</topic>
            <topic>/uav_1/energy</topic>
            <topic>/uav_1/lease</topic>
          </topics>
          <services reply="ALLOW">
            <service>/uav_1/command</service>
            <service>/uav_1/steer</service>
            <service>/uav_1/clear_peer</service>
            <service>/uav_1/uav/change_state</service>
            <service>/uav_1/uav/get_state</service>
            <service>/uav_1/uav/get_available_states</service>
            <service>/uav_1/uav/get_available_transitions</service>
            <service>/uav_1/uav/get_transition_graph</service>
            <service>/uav_1/uav/describe_parameters</service>
            <service>/uav_1/uav/get_parameter_types</service>
            <service>/uav_1/uav/get_parameters</service>
            <service>/uav_1/uav/list_parameters</service>
            <service>/uav_1/uav/set_parameters</service>
            <service>/uav_1/uav/set_parameters_atomically</service>
            <service>/uav_1/uav/get_type_description</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <enclave path="/uav_2">
      <profiles>
        <profile ns="/uav_2" node="uav">
          <topics publish="ALLOW">
            <topic>/uav_2/report</topic>
            <topic>/uav_2/commit</topic>
            <topic>/diagnostics</topic>
            <topic>/uav_2/uav/transition_event</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/tasks</topic>
            <topic>/beacons</topic>
            <topic>/uav_2/channel</topic>
            <topic>/uav_2/energy</topic>
            <topic>/uav_2/lease</topic>
          </topics>
          <services reply="ALLOW">
            <service>/uav_2/command</service>
            <service>/uav_2/steer</service>
            <service>/uav_2/clear_peer</service>
            <service>/uav_2/uav/change_state</service>
            <service>/uav_2/uav/get_state</service>
            <service>/uav_2/uav/get_available_states</service>
            <service>/uav_2/uav/get_available_transitions</service>
            <service>/uav_2/uav/get_transition_graph</service>
            <service>/uav_2/uav/describe_parameters</service>
            <service>/uav_2/uav/get_parameter_types</service>
            <service>/uav_2/uav/get_parameters</service>
            <service>/uav_2/uav/list_parameters</service>
            <service>/uav_2/uav/set_parameters</service>
            <service>/uav_2/uav/set_parameters_atomically</service>
            <service>/uav_2/uav/get_type_description</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <enclave path="/operator">
      <profiles>
        <profile ns="/" node="operator">
          <topics publish="ALLOW">
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/diagnostics</topic>
            <topic>/metrics</topic>
            <topic>/outcome</topic>
          </topics>
          <services reply="ALLOW">
            <service>/_ros2cli_*</service>
            <service>/operator/describe_parameters</service>
            <service>/operator/get_parameter_types</service>
            <service>/operator/get_parameters</service>
            <service>/operator/list_parameters</service>
            <service>/operator/set_parameters</service>
            <service>/operator/set_parameters_atomically</service>
            <service>/operator/get_type_description</service>
          </services>
          <services request="ALLOW">
            <service>/uav_0/command</service>
            <service>/uav_0/steer</service>
            <service>/uav_0/clear_peer</service>
            <service>/uav_1/command</service>
            <service>/uav_1/steer</service>
            <service>/uav_1/clear_peer</service>
            <service>/uav_2/command</service>
            <service>/uav_2/steer</service>
            <service>/uav_2/clear_peer</service>
            <service>/simulator/describe_parameters</service>
            <service>/simulator/get_parameter_types</service>
            <service>/simulator/get_parameters</service>
            <service>/simulator/list_parameters</service>
            <service>/simulator/set_parameters</service>
            <service>/simulator/set_parameters_atomically</service>
            <service>/simulator/change_state</service>
            <service>/simulator/get_state</service>
            <service>/simulator/get_available_states</service>
            <service>/simulator/get_available_transitions</service>
            <service>/simulator/get_transition_graph</service>
            <service>/ground_server/describe_parameters</service>
            <service>/ground_server/get_parameter_types</service>
            <service>/ground_server/get_parameters</service>
            <service>/ground_server/list_parameters</service>
            <service>/ground_server/set_parameters</service>
            <service>/ground_server/set_parameters_atomically</service>
            <service>/ground_server/change_state</service>
            <service>/ground_server/get_state</service>
            <service>/ground_server/get_available_states</service>
            <service>/ground_server/get_available_transitions</service>
            <service>/ground_server/get_transition_graph</service>
            <service>/uav_0/uav/describe_parameters</service>
            <service>/uav_0/uav/get_parameter_types</service>
            <service>/uav_0/uav/get_parameters</service>
            <service>/uav_0/uav/list_parameters</service>
            <service>/uav_0/uav/set_parameters</service>
            <service>/uav_0/uav/set_parameters_atomically</service>
            <service>/uav_0/uav/change_state</service>
            <service>/uav_0/uav/get_state</service>
            <service>/uav_0/uav/get_available_states</service>
            <service>/uav_0/uav/get_available_transitions</service>
            <service>/uav_0/uav/get_transition_graph</service>
            <service>/uav_1/uav/describe_parameters</service>
            <service>/uav_1/uav/get_parameter_types</service>
            <service>/uav_1/uav/get_parameters</service>
            <service>/uav_1/uav/list_parameters</service>
            <service>/uav_1/uav/set_parameters</service>
            <service>/uav_1/uav/set_parameters_atomically</service>
            <service>/uav_1/uav/change_state</service>
            <service>/uav_1/uav/get_state</service>
            <service>/uav_1/uav/get_available_states</service>
            <service>/uav_1/uav/get_available_transitions</service>
            <service>/uav_1/uav/get_transition_graph</service>
            <service>/uav_2/uav/describe_parameters</service>
            <service>/uav_2/uav/get_parameter_types</service>
            <service>/uav_2/uav/get_parameters</service>
            <service>/uav_2/uav/list_parameters</service>
            <service>/uav_2/uav/set_parameters</service>
            <service>/uav_2/uav/set_parameters_atomically</service>
            <service>/uav_2/uav/change_state</service>
            <service>/uav_2/uav/get_state</service>
            <service>/uav_2/uav/get_available_states</service>
            <service>/uav_2/uav/get_available_transitions</service>
            <service>/uav_2/uav/get_transition_graph</service>
          </services>
        </profile>
      </profiles>
    </enclave>
  </enclaves>
</policy>
