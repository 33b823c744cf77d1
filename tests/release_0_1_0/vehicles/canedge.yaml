# A car with a CANedge logger and a CANmod.gps, as in CSS Electronics' example logs.
# The DBC file is theirs, and is expected in the folder that FUSION_RECORDINGS names.
extends: truck

adapters:
  j1939: false
  logger:
    type: can
    dbc: $FUSION_RECORDINGS/town_drive/canmod-gps.dbc
    messages:
      OBD:
        id: 0x7E8
        signals:
          Pid: {byte: 2}
          Speed: {byte: 3, unit: km/h}

sensors:
  wheels:
    from: logger
    keys:
      speed: {signal: OBD.Speed, when: {Pid: 0x0D}}
  imu:
    from: logger
    when: {ImuValid: 1}
    # The module lies with forward along -Y, left along -Z and up along X.
    keys:
      yaw_rate: gnss_imu.AngularRateX
      accel_x: {signal: gnss_imu.AccelerationY, scale: -1}
      accel_y: {signal: gnss_imu.AccelerationZ, scale: -1}
  gnss:
    from: logger
    when: {PositionValid: 1}
    keys:
      latitude: gnss_pos.Latitude
      longitude: gnss_pos.Longitude
      accuracy: gnss_pos.PositionAccuracy
