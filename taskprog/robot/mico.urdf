<?xml version="1.0"?>
<!-- The joints of a six-joint Kinova Mico. The dimensions and limits are those that Kinova publishes in kinova-ros. -->
<robot name="mico">
  <link name="link_0"/> <link name="link_1"/> <link name="link_2"/> <link name="link_3"/>
  <link name="link_4"/> <link name="link_5"/> <link name="link_6"/> <link name="end_effector"/>
  <joint name="joint_1" type="continuous">
    <parent link="link_0"/> <child link="link_1"/> <axis xyz="0 0 1"/>
    <origin xyz="0 0 0.15675" rpy="0 3.1415926536 0"/>
    <limit velocity="0.63" effort="0"/>
  </joint>
  <joint name="joint_2" type="revolute">
    <parent link="link_1"/> <child link="link_2"/> <axis xyz="0 0 1"/>
    <origin xyz="0 0.0016 -0.11875" rpy="-1.5707963268 0 3.1415926536"/>
    <limit lower="0.872665" upper="5.410521" velocity="0.63" effort="0"/>
  </joint>
  <joint name="joint_3" type="revolute">
    <parent link="link_2"/> <child link="link_3"/> <axis xyz="0 0 1"/>
    <origin xyz="0 -0.29 0" rpy="0 3.1415926536 0"/>
    <limit lower="0.610865" upper="5.672320" velocity="0.63" effort="0"/>
  </joint>
  <joint name="joint_4" type="continuous">
    <parent link="link_3"/> <child link="link_4"/> <axis xyz="0 0 1"/>
    <origin xyz="0 0.1231 -0.0086" rpy="-1.5707963268 0 3.1415926536"/>
    <limit velocity="0.84" effort="0"/>
  </joint>
  <joint name="joint_5" type="continuous">
    <parent link="link_4"/> <child link="link_5"/> <axis xyz="0 0 1"/>
    <origin xyz="0 -0.03703 -0.06414" rpy="1.0471975512 0 3.1415926536"/>
    <limit velocity="0.84" effort="0"/>
  </joint>
  <joint name="joint_6" type="continuous">
    <parent link="link_5"/> <child link="link_6"/> <axis xyz="0 0 1"/>
    <origin xyz="0 -0.03703 -0.06414" rpy="1.0471975512 0 3.1415926536"/>
    <limit velocity="0.84" effort="0"/>
  </joint>
  <joint name="fingertips" type="fixed">
    <parent link="link_6"/> <child link="end_effector"/>
    <origin xyz="0 0 -0.16" rpy="3.1415926536 0 1.5707963268"/>
  </joint>
</robot>
