extends: truck
sensors: {laser: {mount: {x: 2.0}}}
vehicle: {bumper: 2.0, width: 1.2, length: 2.7}
