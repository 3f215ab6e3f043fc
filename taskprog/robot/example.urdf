<?xml version="1.0"?>
<!-- An invented six-joint arm for simulation. With every joint at zero it holds its gripper out, level, to the front. -->
<robot name="example6">
  <link name="base"/> <link name="shoulder"/> <link name="upper_arm"/> <link name="forearm"/>
  <link name="wrist_1"/> <link name="wrist_2"/> <link name="flange"/> <link name="tcp"/>
  <joint name="shoulder_pan" type="revolute">
    <parent link="base"/> <child link="shoulder"/> <origin xyz="0 0 0.08"/> <axis xyz="0 0 1"/>
    <limit lower="-6.283185" upper="6.283185" velocity="1.0" effort="150"/>
  </joint>
  <joint name="shoulder_lift" type="revolute">
    <parent link="shoulder"/> <child link="upper_arm"/> <origin xyz="0 0 0.08"/> <axis xyz="0 1 0"/>
    <limit lower="-6.283185" upper="6.283185" velocity="1.0" effort="150"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/> <child link="forearm"/> <origin xyz="0.04 0 0.42"/> <axis xyz="0 1 0"/>
    <limit lower="-1.6" upper="0.9" velocity="1.0" effort="150"/>
  </joint>
  <joint name="wrist_pitch" type="revolute">
    <parent link="forearm"/> <child link="wrist_1"/> <origin xyz="0.34 0 -0.13"/> <axis xyz="0 1 0"/>
    <limit lower="-6.283185" upper="6.283185" velocity="1.5" effort="28"/>
  </joint>
  <joint name="wrist_yaw" type="revolute">
    <parent link="wrist_1"/> <child link="wrist_2"/> <origin xyz="0.06 0 0"/> <axis xyz="0 0 1"/>
    <limit lower="-6.283185" upper="6.283185" velocity="1.5" effort="28"/>
  </joint>
  <joint name="wrist_roll" type="revolute">
    <parent link="wrist_2"/> <child link="flange"/> <origin xyz="0.06 0 0"/> <axis xyz="1 0 0"/>
    <limit lower="-6.283185" upper="6.283185" velocity="1.5" effort="28"/>
  </joint>
  <joint name="fingertips" type="fixed">
    <parent link="flange"/> <child link="tcp"/> <origin xyz="0.12 0 0" rpy="0 1.5707963267949 0"/>
  </joint>
</robot>
