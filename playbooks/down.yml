---
- name: Stop a feature, and keep its source and data
  hosts: "{{ groups['werkmeister'] | default('localhost', true) }}"
  gather_facts: false
  vars:
    werkmeister_state: stopped
  tasks:
    - name: Plan, and end early if nothing differs
      ansible.builtin.import_tasks: tasks/plan.yml

    - name: Run each part's role
      ansible.builtin.include_role: {name: "{{ item }}", rolespec_validate: false}
      loop:
        - stack
        - intercept
        - forwards
      when: werkmeister_plan.steps | length > 0

    - name: Report
      ansible.builtin.import_role: {name: report, rolespec_validate: false}
      vars:
        werkmeister_report: "{{ werkmeister_plan.summary }}"
